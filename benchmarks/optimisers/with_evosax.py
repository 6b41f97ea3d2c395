"""Compiled evosax searches, in evosax's environment. Arguments: workload, optimiser, repeats."""

import json
import statistics
import sys
import time

import jax
import jax.numpy as jnp
import optax
from evosax.algorithms import PSO, SimpleGA

from benchmarks.optimisers.workloads import WEIGHT_LIMIT, WORKLOADS


def main(name: str, optimiser: str, repeats: str) -> None:
    workload = WORKLOADS[name]
    objective = jax.vmap(workload.loss_of_one(jnp))
    solution = jnp.zeros(workload.weights)
    if optimiser == "ga":
        # Its default step of 1 is too coarse to train a network; the step does not affect speed.
        model = SimpleGA(workload.population, solution, optax.constant_schedule(0.05))
        params = model.default_params.replace(crossover_rate=0.5)
    else:
        model = PSO(workload.population, solution)
        params = model.default_params.replace(cognitive_coeff=1.75, social_coeff=1.75)

    def step(state, key):
        x, state = model.ask(key, state, params)
        x = x.clip(-WEIGHT_LIMIT, WEIGHT_LIMIT)
        return model.tell(key, x, objective(x), state, params)[0], None

    def search(key):
        keys = jax.random.split(key, workload.iterations + 1)
        shape = (workload.population, workload.weights)
        x = jax.random.uniform(keys[0], shape, minval=-WEIGHT_LIMIT, maxval=WEIGHT_LIMIT)
        state = model.init(keys[0], x, objective(x), params)
        return jax.lax.scan(step, state, keys[1:])[0].best_fitness

    compiled = jax.jit(search).lower(jax.random.key(0)).compile()
    seconds, losses = [], []
    for key in map(jax.random.key, range(int(repeats))):
        start = time.process_time()
        losses.append(float(compiled(key)))
        seconds.append(time.process_time() - start)
    evaluations = workload.population * (workload.iterations + 1)
    loss = statistics.median(losses)
    print(json.dumps({"seconds": min(seconds), "loss": loss, "evaluations": evaluations}))


if __name__ == "__main__":
    main(*sys.argv[1:])
