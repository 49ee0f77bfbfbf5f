"""Manual, grid, random, Bayesian and genetic search for a small CNN that estimates a circle's radius.

Each training reports its error after every epoch, so that poor ones are pruned. Needs PyTorch: pip install torch
"""

import argparse
import time

import torch
from torch import nn

from bayesoptuna import ParamSpec, optimize

SIZE, EPOCHS, BATCH = 28, 8, 32
SPACE = [
    ParamSpec("learning_rate", "float", 1e-4, 3e-2, log=True),
    ParamSpec("layers", "int", 1, 3),
    ParamSpec("filters_0", "int", 2, 16, log=True),
    ParamSpec("filters_1", "int", 2, 16, log=True, when={"layers": [2, 3]}),
    ParamSpec("filters_2", "int", 2, 16, log=True, when={"layers": [3]}),
]
# What someone might try by hand.
BY_HAND = [
    {"learning_rate": 1e-3, "layers": 1, "filters_0": 8},
    {"learning_rate": 1e-3, "layers": 2, "filters_0": 8, "filters_1": 16},
    {"learning_rate": 1e-2, "layers": 2, "filters_0": 8, "filters_1": 16},
]


def circles(count, seed):
    """Noisy images of one ring each, and the rings' radii in pixels."""
    generator = torch.Generator().manual_seed(seed)
    radius = 3 + 8 * torch.rand(count, 1, 1, generator=generator)
    x, y = radius + (SIZE - 1 - 2 * radius) * torch.rand(2, count, 1, 1, generator=generator)
    pixels = torch.arange(SIZE, dtype=torch.float32)
    distance = torch.hypot(pixels[None, :] - x, pixels[:, None] - y)
    images = torch.exp(-((distance - radius) ** 2)) + 0.15 * torch.randn(
        count, SIZE, SIZE, generator=generator
    )
    return images[:, None], radius.flatten()


TRAIN, VALIDATION, TEST = circles(640, seed=0), circles(300, seed=1), circles(300, seed=2)


def epochs(params):
    """Train a network, and yield it after each epoch."""
    torch.manual_seed(0)
    layers, channels = [], 1
    for depth in range(params["layers"]):
        filters = params[f"filters_{depth}"]
        layers += [nn.Conv2d(channels, filters, 3, stride=2, padding=1), nn.ReLU()]
        channels = filters
    network = nn.Sequential(*layers, nn.Flatten(), nn.LazyLinear(1), nn.Flatten(0))
    images, radii = TRAIN
    network(images[:1])
    optimizer = torch.optim.Adam(network.parameters(), params["learning_rate"])
    for _ in range(EPOCHS):
        for batch in torch.randperm(len(images)).split(BATCH):
            optimizer.zero_grad()
            nn.functional.mse_loss(network(images[batch]), radii[batch]).backward()
            optimizer.step()
        yield network


def mean_error(network, data):
    with torch.no_grad():
        return nn.functional.l1_loss(network(data[0]), data[1]).item()


def validation_error(params, trial):
    for epoch, network in enumerate(epochs(params), 1):
        error = mean_error(network, VALIDATION)
        trial.report(error, epoch)
        if trial.should_prune():
            break
    return error


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--trials", type=int, default=30)
parser.add_argument("--workspace", help="Watch the searches in this workspace's dashboard.")
options = parser.parse_args()

# PyTorch's first training step is slow, and no engine should be charged for it.
next(epochs(BY_HAND[0]))
print(f"{'engine':10}{'trials':>7}{'validation error':>18}{'test error':>12}{'seconds':>9}")
for engine in ("manual", "grid", "random", "bayes_gp", "genetic"):
    started = time.perf_counter()
    result = optimize(
        validation_error,
        SPACE,
        engine=engine,
        n_trials=options.trials,
        direction="minimize",
        points=BY_HAND if engine == "manual" else (),
        workspace=options.workspace,
        name=f"Circle radius, {engine}",
    )
    seconds = time.perf_counter() - started
    *_, network = epochs(result.best_params)
    test_error = mean_error(network, TEST)
    print(f"{engine:10}{len(result.trials):7}{result.best_score:18.3f}{test_error:12.3f}{seconds:9.1f}")
