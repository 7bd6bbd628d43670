"""What the one Prometheus of these tests holds. Each world is a cluster of its own."""

from dataclasses import replace
from random import Random

from tests.support.metrics import CALLS, CONVENTIONS, END, World, series, since

SLOW, FAILING = {"db": since(6, 200)}, {"cart": since(6, 0.2)}
AWKWARD = ["a", "a.c", "abc", ".*", 'a"} or up{b="', "a\\", "a|abc", "$place", "a\nb"]


def now_and_then(value):
    return lambda left: value if left % 20 < 6 else 0


WORLDS = {
    "healthy": World(),
    "slow": World(slow=SLOW, buckets=True),
    "failing": World(failing=FAILING),
    "slow-itself": World(slow={"web": since(6, 200)}),
    "often-slow": World(slow={"db": now_and_then(200)}),
    "often-failing": World(failing={"cart": now_and_then(0.2)}),
    "always-failing": World(failing={"cart": since(99, 0.2)}),
    "faster": World(slow={"db": since(6, 0, 200)}),
    "small": World(slow={"web": since(6, 400), "db": since(6, 30)}),
    "late": World(slow={"web": since(9, 300), "db": since(3, 200)}),
    "unfelt": World(slow=SLOW, unawaited=("db",)),
    "behind-a-queue": World(slow={"web": since(6, 200), **SLOW}, unawaited=("db",)),
    "two-causes": World(slow={"search": since(6, 200), **SLOW}),
    "time-outs": World(slow={"db": since(6, 2000)}, failing=FAILING),
    "slower-and-failing": World(slow={"db": since(6, 25)}, failing=FAILING),
    "down": World(down={"db": since(6, 1)}),
    "bad-calls": World(refusing={"db": since(6, 0.3)}),
    "surge": World(slow=SLOW, traffic=dict.fromkeys(CALLS, since(6, 4, 1))),
    "harmless-surge": World(traffic=dict.fromkeys(CALLS, since(6, 4, 1))),
    "throttled": World(slow=SLOW, throttled={"db": since(6, 0.7, 0.02)}),
    "always-throttled": World(slow=SLOW, throttled={"db": since(99, 0.7)}),
    "throttled-later": World(slow={"db": since(9, 200)}, throttled={"db": since(3, 0.7, 0.02)}),
    "harmless-throttling": World(slow=SLOW, throttled={"search": since(6, 0.7, 0.02)}),
    "memory": World(failing=FAILING, memory={"cart": since(7, 0.98, 0.5)}),
    "always-full": World(failing=FAILING, memory={"cart": since(99, 0.95)}),
    "roomy": World(failing=FAILING, memory={"cart": since(7, 0.6, 0.2)}),
    "no-graph": World(slow=SLOW, graph=False),
    "no-graph-alone": World(slow={"web": since(6, 200)}, graph=False),
    "young": World(failing={"cart": since(0.5, 0.3)}, interval=1, minutes=2, convention="http"),
    "young-slow": World(slow={"db": since(0.5, 200)}, interval=1, minutes=2, convention="http"),
    "young-healthy": World(interval=1, minutes=2, convention="http"),
    "sparse": World(slow={"db": since(10, 200)}, interval=300),
    "sparse-healthy": World(interval=300),
    "began-early": World(slow={"db": since(16, 200)}),
    "restart": World(slow=SLOW, restart=4, gap=(30, 22)),
    "restart-healthy": World(restart=4),
    "gap-healthy": World(gap=(12, 3)),
    **{
        f"as-{name}": World(failing=FAILING, slow={"search": since(6, 200)}, convention=name, minutes=30)
        for name in CONVENTIONS
    },
}


def variants(world, seed):
    """The same fault among other names, beside a noisy stranger, and over a steady rate of errors."""
    random, world = Random(seed), replace(world, seed=seed, minutes=40)
    names = dict(zip(CALLS, random.sample(["a", "Zed", "m.1", "db", "web", "x y"], 4), strict=True))
    noise = {"batch": since(random.randint(3, 9), random.uniform(0.3, 0.9))}
    yield replace(world, names=names)
    yield replace(
        world,
        calls=CALLS | {"batch": []},
        slow=world.slow | {"batch": since(7, 5000)},
        failing=world.failing | noise,
    )
    steady = random.uniform(0.01, 0.04)
    own = {name: world.failing.get(name, since(0, 0)) for name in CALLS}
    yield replace(world, failing={name: lambda left, f=f: f(left) + steady for name, f in own.items()})


VARIANTS = {
    f"{fault}-{seed}-{number}": (world, culprit)
    for fault, culprit in (("slow", "db"), ("failing", "cart"), ("healthy", None))
    for seed in (1, 2)
    for number, world in enumerate(variants(replace(WORLDS[fault], buckets=False), seed))
}
WORLDS |= {name: world for name, (world, _) in VARIANTS.items()}


def text():
    lines = [line for name, world in WORLDS.items() for line in world.lines(cluster=name)]
    for world, place in ((World(), "live"), (World(slow=SLOW), "trial")):
        lines += world.lines(cluster="namespaces", namespace=place)
        lines += world.lines(cluster="environments", deployment_environment=place, namespace="collector")
    for left in range(30, -1, -1):
        at = int(END.timestamp()) - 60 * left
        for number, queue in enumerate(AWKWARD):
            labels = {"app": "cart", "queue": queue, "cluster": "healthy"}
            lines.append(f"{series('queue_depth', labels)} {2**number * (50 if left < 6 else 1)} {at}\n")
    return "".join([*lines, "# EOF\n"])
