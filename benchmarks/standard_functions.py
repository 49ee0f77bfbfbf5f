"""Standard test functions to minimise. Each seed moves the optimum to another place away from the centre."""

import numpy as np

from bayesoptuna import ParamSpec


def sphere(x):
    return np.sum(x**2)


def ellipsoid(x):
    return np.sum(1e3 ** np.linspace(0, 1, len(x)) * x**2)


def rosenbrock(x):
    x = x + 1
    return np.sum(100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2)


def ackley(x):
    return 20 + np.e - 20 * np.exp(-0.2 * np.sqrt(np.mean(x**2))) - np.exp(np.mean(np.cos(2 * np.pi * x)))


def rastrigin(x):
    return np.sum(x**2 + 10 - 10 * np.cos(2 * np.pi * x))


def levy(x):
    w = 1 + x / 4
    inner = np.sum((w[:-1] - 1) ** 2 * (1 + 10 * np.sin(np.pi * w[:-1] + 1) ** 2))
    return np.sin(np.pi * w[0]) ** 2 + inner + (w[-1] - 1) ** 2 * (1 + np.sin(2 * np.pi * w[-1]) ** 2)


def griewank(x):
    return 1 + np.sum(x**2) / 4000 - np.prod(np.cos(x / np.sqrt(np.arange(1, len(x) + 1))))


def zakharov(x):
    weighted = np.sum(0.5 * np.arange(1, len(x) + 1) * x)
    return np.sum(x**2) + weighted**2 + weighted**4


# Each has its minimum, 0, at the origin. With the number of dimensions and half the width of the box.
FUNCTIONS = {
    "sphere 6": (sphere, 6, 5.0),
    "ellipsoid 4": (ellipsoid, 4, 5.0),
    "rosenbrock 2": (rosenbrock, 2, 3.0),
    "rosenbrock 4": (rosenbrock, 4, 3.0),
    "ackley 4": (ackley, 4, 32.0),
    "rastrigin 3": (rastrigin, 3, 5.12),
    "levy 5": (levy, 5, 10.0),
    "griewank 4": (griewank, 4, 600.0),
    "zakharov 3": (zakharov, 3, 7.0),
}


def shifted(name, seed):
    """The objective and its space."""
    function, dimensions, reach = FUNCTIONS[name]
    rng = np.random.default_rng([seed, dimensions])
    optimum = reach * rng.uniform(0.2, 0.7, dimensions) * rng.choice([-1, 1], dimensions)
    space = [ParamSpec(f"x{axis}", "float", -reach, reach) for axis in range(dimensions)]
    return lambda params: float(function(np.array([params[spec.name] for spec in space]) - optimum)), space
