"""An approval, a tool that an approver can edit, and an audited decision. Set PAWL_URL and PAWL_TOKEN."""

from pawl_client import Pawl

pawl = Pawl()
print(pawl.approve("Restart the queue", timeout=600).reason)


@pawl.requires_approval(editable={"replicas": {"type": "integer", "minimum": 1, "maximum": 20}})
def scale(service: str, replicas: int) -> str:
    return f"Scaled {service} to {replicas}"


print(scale("checkout", 60))

if pawl.run("invoice-check", "- Line haul: 80.00\nTotal: 80.00", "Book 80.00"):
    print("Booked")
