"""Makes small concurrent C programs from a seed: correct ones, and ones with one planted race.

A program is a list of steps, which every thread takes in the same order, so it cannot deadlock.
Each step has data and synchronisation of its own, so no other step can make a broken one correct.
"""

import random
from collections.abc import Callable
from dataclasses import dataclass, field

MARK = " // RACE a"

HEADERS = """\
#define _GNU_SOURCE
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

_Thread_local volatile long sink;
pthread_mutex_t log_lock = PTHREAD_MUTEX_INITIALIZER;
long log_lines;

void log_line(void) {
  pthread_mutex_lock(&log_lock);
  log_lines++;
  pthread_mutex_unlock(&log_lock);
}
"""


@dataclass
class Step:
    """One piece of shared data, and what two or more threads do with it."""

    name: str
    chance: random.Random
    broken: bool
    declarations: list[str] = field(default_factory=list)
    set_up: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        kind = self.chance.choice(["char", "short", "int", "long"])
        name = self.name
        storage = self.chance.choice(["global", "element", "heap", "stack"])
        if storage == "global":
            self.declarations.append(f"{kind} {name};")
            self.data = name
        elif storage == "element":
            self.declarations.append(f"{kind} {name}[8];")
            self.data = f"{name}[{self.chance.randrange(8)}]"
        else:
            self.declarations.append(f"struct {name} {{ char tag; {kind} value; }} *{name};")
            fresh = f"calloc(1, sizeof *{name})" if storage == "heap" else f"&(struct {name}){{0}}"
            self.set_up.append(f"{name} = {fresh};")
            self.data = f"{name}->value"
        self.mark = MARK if self.broken else ""
        self.declarations += [
            f"void set_{name}({kind} *to) {{ *to = 3; }}{self.mark}",
            f"{kind} get_{name}({kind} *from) {{ return *from; }}{self.mark}",
        ]

    def write(self) -> str:
        data = self.data
        ways = [
            f"{data} = 1;",
            f"{data} += 1;",
            f"set_{self.name}(&{data});",
            f"memset(&{data}, 0, sizeof {data});",
        ]
        return self.chance.choice(ways) + self.mark

    def read(self) -> str:
        ways = [f"sink = {self.data};", f"sink = get_{self.name}(&{self.data});"]
        return self.chance.choice(ways) + self.mark

    def access(self) -> str:
        return self.chance.choice([self.read, self.write])()

    def declare(self, kind: str, suffix: str, *set_up: str) -> str:
        name = f"{self.name}_{suffix}"
        self.declarations.append(f"{kind} {name};")
        self.set_up += [line.replace("@", name) for line in set_up]
        return name


# The statements of each thread that takes part.
Roles = list[list[str]]


def exclusive_lock(step: Step, suffix: str) -> tuple[str, str]:
    kind = step.chance.choice(["mutex", "trylock", "spin", "semaphore", "atomic", "builtin"])
    if kind in ("mutex", "trylock"):
        lock = step.declare("pthread_mutex_t", suffix, "pthread_mutex_init(&@, 0);")
        take = f"pthread_mutex_lock(&{lock});"
        if kind == "trylock":
            take = f"while (pthread_mutex_trylock(&{lock})) sched_yield();"
        return take, f"pthread_mutex_unlock(&{lock});"
    if kind == "spin":
        lock = step.declare("pthread_spinlock_t", suffix, "pthread_spin_init(&@, 0);")
        return f"pthread_spin_lock(&{lock});", f"pthread_spin_unlock(&{lock});"
    if kind == "semaphore":
        lock = step.declare("sem_t", suffix, "sem_init(&@, 0, 1);")
        return f"sem_wait(&{lock});", f"sem_post(&{lock});"
    if kind == "atomic":
        lock = step.declare("atomic_int", suffix)
        return (
            f"while (atomic_exchange_explicit(&{lock}, 1, memory_order_acquire)) sched_yield();",
            f"atomic_store_explicit(&{lock}, 0, memory_order_release);",
        )
    lock = step.declare("int", suffix)
    return (
        f"while (!__sync_bool_compare_and_swap(&{lock}, 0, 1)) sched_yield();",
        f"__sync_lock_release(&{lock});",
    )


def locked(step: Step, threads: int) -> Roles:
    take, drop = exclusive_lock(step, "lock")
    roles = [[take, step.write() if i == 0 else step.access(), drop] for i in range(threads)]
    if step.broken:
        other_take, other_drop = exclusive_lock(step, "other")
        access = roles[1][1]
        roles[1] = step.chance.choice(
            [[access], [take, drop, access], [access, take, drop], [other_take, access, other_drop]]
        )
    rounds = step.chance.choice([1, 1, 3, 50])
    return [[f"for (int i = 0; i < {rounds}; i++) {{", *role, "}"] for role in roles]


def read_write_locked(step: Step, threads: int) -> Roles:
    lock = step.declare("pthread_rwlock_t", "lock", "pthread_rwlock_init(&@, 0);")
    drop = f"pthread_rwlock_unlock(&{lock});"
    mode = "rd" if step.broken else "wr"
    readers = [[f"pthread_rwlock_rdlock(&{lock});", step.read(), drop] for _ in range(threads - 1)]
    return [[f"pthread_rwlock_{mode}lock(&{lock});", step.write(), drop], *readers]


def flag_signal(step: Step, release: str, acquire: str) -> tuple[str, str]:
    flag = step.declare("atomic_int", "flag")
    return (
        f"atomic_store_explicit(&{flag}, 1, memory_order_{release});",
        f"while (!atomic_load_explicit(&{flag}, memory_order_{acquire})) sched_yield();",
    )


def signal(step: Step) -> tuple[str, str]:
    kind = step.chance.choice(["semaphore", "condition", "flag", "fences", "pipe", "barrier"])
    if kind == "semaphore":
        ready = step.declare("sem_t", "ready", "sem_init(&@, 0, 0);")
        return f"sem_post(&{ready});", f"sem_wait(&{ready});"
    if kind == "condition":
        lock = step.declare("pthread_mutex_t", "lock", "pthread_mutex_init(&@, 0);")
        changed = step.declare("pthread_cond_t", "changed", "pthread_cond_init(&@, 0);")
        ready = step.declare("int", "ready")
        take, drop = f"pthread_mutex_lock(&{lock});", f"pthread_mutex_unlock(&{lock});"
        return (
            f"{take} {ready} = 1; pthread_cond_signal(&{changed}); {drop}",
            f"{take} while (!{ready}) pthread_cond_wait(&{changed}, &{lock}); {drop}",
        )
    if kind == "flag":
        return flag_signal(step, "release", "acquire")
    if kind == "fences":
        send, wait = flag_signal(step, "relaxed", "relaxed")
        return (
            f"atomic_thread_fence(memory_order_release); {send}",
            f"{wait} atomic_thread_fence(memory_order_acquire);",
        )
    if kind == "pipe":
        ends = step.declare("struct { int ends[2]; }", "pipe", "sink = pipe(@.ends);") + ".ends"
        return f'sink = write({ends}[1], "", 1);', f"sink = read({ends}[0], &(char){{0}}, 1);"
    barrier = step.declare("pthread_barrier_t", "barrier", "pthread_barrier_init(&@, 0, 2);")
    return (f"pthread_barrier_wait(&{barrier});",) * 2


def handed_over(step: Step, _threads: int) -> Roles:
    fault = step.chance.choice(["late", "early", "relaxed"]) if step.broken else None
    send, wait = flag_signal(step, "relaxed", "relaxed") if fault == "relaxed" else signal(step)
    giver, taker = [step.write(), send], [wait, step.access()]
    return [giver[::-1] if fault == "late" else giver, taker[::-1] if fault == "early" else taker]


def read_only(step: Step, threads: int) -> Roles:
    step.set_up.append(step.write().removesuffix(MARK))
    return [[step.write() if step.broken and i == 0 else step.read()] for i in range(threads)]


def initialised_once(step: Step, threads: int) -> Roles:
    once = step.declare("pthread_once_t", "once")
    step.declarations.append(f"void start_{step.name}(void) {{\n  {step.write()}\n}}")
    roles = [[f"pthread_once(&{once}, start_{step.name});", step.read()] for _ in range(threads)]
    if step.broken:
        roles[1].pop(0)
    return roles


PATTERNS: list[Callable[[Step, int], Roles]] = [
    locked,
    locked,
    read_write_locked,
    handed_over,
    handed_over,
    read_only,
    initialised_once,
]


def generate(seed: int) -> str:
    """Odd seeds have a race, on lines that carry the mark."""
    chance = random.Random(seed)
    bodies: list[list[str]] = [[] for _ in range(chance.randint(2, 4))]
    count = chance.randint(2, 5)
    planted = chance.randrange(count) if seed % 2 else None
    steps = [Step(f"data{index}", chance, index == planted) for index in range(count)]
    for step in steps:
        roles = chance.choice(PATTERNS)(step, chance.randint(2, len(bodies)))
        for body, role in zip(chance.sample(bodies, len(roles)), roles, strict=True):
            noise = ["", "", "log_line();", f"usleep({chance.randint(1, 3000)});"]
            body += [chance.choice(noise), chance.choice(noise), *role, chance.choice(noise)]

    lines = [HEADERS, *(line for step in steps for line in step.declarations)]
    for index, body in enumerate(bodies):
        lines += [f"void *thread{index}(void *unused) {{", *body, "return unused;", "}"]
    lines += ["int main(void) {", *(line for step in steps for line in step.set_up)]
    # The main thread plays the first part itself.
    others = range(1, len(bodies))
    lines += [f"pthread_t t{i}; pthread_create(&t{i}, 0, thread{i}, 0);" for i in others]
    lines += ["thread0(0);", *(f"pthread_join(t{i}, 0);" for i in others)]
    lines += [f"sink = {step.data};" for step in steps]
    return "\n".join([*filter(None, lines), "}", ""])
