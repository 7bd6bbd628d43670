"""What the demo can do to the shop: each fault, the deployments around it, and where it alerts."""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from bot.demo.shop import Edit, EditKind, Fault, FaultKind, Release


@dataclass(frozen=True)
class Shipment:
    version: str
    minutes_ago: float
    edits: tuple[Edit, ...]

    def release(self, now: datetime) -> Release:
        return Release(
            self.edits[0].service, self.version, now - timedelta(minutes=self.minutes_ago), self.edits
        )


@dataclass(frozen=True)
class Episode:
    """A fault starts ten minutes before its alert. Pawl makes one incident for each `alerting` service."""

    alerting: str
    fault: Fault | None
    shipments: tuple[Shipment, ...]
    """With a fault, the first brought it."""

    def releases(self, now: datetime) -> list[Release]:
        return [shipment.release(now) for shipment in (*EARLIER, *self.shipments)]


EARLIER = (
    Shipment("2.8.4", 3000, (Edit("checkout", EditKind.TAG, "CartPricer.PriceCartAsync"),)),
    Shipment("2.3.5", 1500, (Edit("catalog", EditKind.PACKAGES),)),
    Shipment("2.8.5", 1300, (Edit("checkout", EditKind.README),)),
)
LOOP, THROW = Fault(), Fault(FaultKind.EXCEPTION)
SLOW_CHECKOUT = Episode(
    "storefront",
    LOOP,
    (
        Shipment(
            "2.9.0",
            10.5,
            (Edit("checkout", EditKind.REPORT), *LOOP.edits(), Edit("checkout", EditKind.PACKAGES)),
        ),
        Shipment("5.12.1", 6, (Edit("storefront", EditKind.TAG, "CartPage.RenderAsync"),)),
    ),
)
SLOW_AGAIN = replace(SLOW_CHECKOUT, alerting="checkout")
DEEP_EXCEPTIONS = Episode(
    "checkout",
    THROW,
    (Shipment("2.4.0", 10.5, (*THROW.edits(), Edit("catalog", EditKind.TAG, "ProductController.GetAsync"))),),
)
FALSE_ALARM = Episode("inventory", None, (Shipment("3.2.7", 12, (Edit("inventory", EditKind.README),)),))
EDITS = [
    edit
    for shipments in (EARLIER, SLOW_CHECKOUT.shipments, DEEP_EXCEPTIONS.shipments, FALSE_ALARM.shipments)
    for shipment in shipments
    for edit in shipment.edits
]
EPISODES = (SLOW_CHECKOUT, DEEP_EXCEPTIONS, FALSE_ALARM, SLOW_AGAIN)
