"""Writes a random C or C++ program that counts its own calls.

Functions lie on levels and call only lower ones. Each adds one to its counter and folds all its
arguments into what it returns, so a register that a hook spoils changes the output."""
import dataclasses

SCALARS = ["i8", "i32", "u32", "i64", "f32", "f64", "f80"]
AGGREGATES = ["two_i64", "two_f64", "three_f32", "one_f80", "nine_i64", "mixed", "c128", "c160"]
PROMOTED = ["i32", "i64", "f64", "f64", "f80", "two_f64", "mixed", "v128"]
LEVELS = 5


@dataclasses.dataclass
class Features:
    """What the compiler and its flags allow."""
    cxx: bool
    vectors: list
    conventions: list
    attributes: list
    threads: bool


@dataclasses.dataclass
class Function:
    number: int
    level: int
    result: str
    parameters: list
    convention: str = ""
    variadic: list = dataclasses.field(default_factory=list)
    attribute: str = ""
    body: str = ""
    counter: int | None = None  # that of another function, if it only passes its calls on to that

    @property
    def name(self):
        return f"fn{self.number}_"

    def head(self, name=None):
        parameters = [f"{kind} a{i}" for i, kind in enumerate(self.parameters)]
        convention = f"__attribute__(({self.convention})) " if self.convention else ""
        listed = ", ".join(parameters + ["..."] * bool(self.variadic)) or "void"
        return f"{convention}{self.result} {name or self.name}({listed})"

    def passed_on(self):
        return ", ".join(f"a{i}" for i in range(len(self.parameters)))

    def call(self, callee=None):
        """With arguments made from the variable h."""
        return "{}({})".format(callee or self.name, ", ".join(
            f"make_{kind}(h + {i})" for i, kind in enumerate(self.parameters + self.variadic)))

    def mixed_call(self):
        return f"h = mix_{self.result}(h, {self.call()});"

    def mix_arguments(self):
        return " ".join(f"h = mix_{kind}(h, a{i});" for i, kind in enumerate(self.parameters))


class Program:
    def __init__(self, random, features):
        self.random, self.features = random, features
        self.functions = []
        self.roots = [self.add(LEVELS - 1) for _ in range(random.randint(2, 3))]

    def any_type(self):
        return self.random.choice(SCALARS * 2 + AGGREGATES + self.features.vectors * 2)

    def add(self, level, like=None):
        """A new function, with the signature of `like` if that is given."""
        random = self.random
        function = Function(len(self.functions), level, self.any_type(), [])
        self.functions.append(function)
        if like:
            function.result, function.parameters = like.result, like.parameters
            function.convention = like.convention
        elif random.random() < 0.12:
            function.parameters = ["i32"]
            function.variadic = random.choices(PROMOTED, k=random.randint(1, 12))
        else:
            # Only a function with no argument on the stack can make a conditional tail call.
            function.parameters = [random.choice(SCALARS[:-1])] + [
                self.any_type() for _ in range(random.choice([0, 0, 1, 2, 4, 14]))]
            if random.random() < 0.25:
                function.convention = random.choice(self.features.conventions)
        if random.random() < 0.2:
            function.attribute = random.choice(self.features.attributes)

        bodies = [self.calls, self.calls, self.catches, self.on_the_stack]
        if not function.variadic:
            bodies += [self.tail_call, self.conditional_tail_call, self.conditional_tail_call,
                       self.indirect_tail_call, self.recursion, self.thunk]
        function.body = random.choice(bodies if level else [self.leaf])(function)
        return function

    def callee(self, caller):
        known = [one for one in self.functions
                 if one.level < caller.level and one.body and one.number not in self.private()]
        if known and self.random.random() < 0.5:
            return self.random.choice(known)
        return self.add(caller.level - 1)

    def private(self):
        return {one.counter for one in self.functions}

    def around(self, function, middle):
        """The arguments stay live across `middle`."""
        start = f"calls[{function.number}]++; hash h = {function.number};"
        if function.variadic:
            start += " va_list list; va_start(list, a0); " + "".join(
                f"h = mix_{kind}(h, va_arg(list, {kind})); " for kind in function.variadic)
            start += "va_end(list);"
        again = function.mix_arguments() if middle else ""
        return (f"{start} {function.mix_arguments()}\n    {middle}\n"
                f"    {again} return make_{function.result}(h);")

    def leaf(self, function):
        return self.around(function, self.random.choice(["", "", "if (h % 7 == 0) ESCAPE(h);"]))

    def calls(self, function):
        return self.around(function, (
            f"for (hash n = h % 3; n--;) {self.callee(function).mixed_call()}\n"
            f"    {self.callee(function).mixed_call()}"))

    def catches(self, function):
        return self.around(function, f"CATCHING(h, {self.callee(function).mixed_call()})")

    def on_the_stack(self, function):
        local = self.random.choice(["volatile char room[h % 5000 + 1];",
                                    "volatile char room[70] __attribute__((aligned(128)));"])
        return self.around(function, (f"{local} room[0] = (char)h; "
                                      f"{self.callee(function).mixed_call()} h += room[0];"))

    def twin_call(self, function):
        return f"return {self.add(function.level - 1, function).name}({function.passed_on()});"

    def tail_call(self, function):
        return f"calls[{function.number}]++; {self.twin_call(function)}"

    def conditional_tail_call(self, function):
        test = self.random.choice(["a0 < 40", "a0 > 40", "a0 != 7", "(long)a0 & 4", "a0 >= 0"])
        otherwise = self.random.choice([self.twin_call,
                                        lambda one: f"return make_{one.result}(1);"])
        return (f"calls[{function.number}]++; if ({test}) {self.twin_call(function)} "
                f"{otherwise(function)}")

    def indirect_tail_call(self, function):
        twins = ", ".join(self.add(function.level - 1, function).name for _ in range(2))
        return (f"static __typeof__(&{function.name}) volatile next[] = {{{twins}}};\n"
                f"    return next[++calls[{function.number}] & 1]({function.passed_on()});")

    def recursion(self, function):
        """Through a pointer, since a compiler would turn it into a loop."""
        return self.around(function, (
            f"static __typeof__(&{function.name}) volatile self = {function.name};\n"
            f"    if (calls[{function.number}] % 3) "
            f"h = mix_{function.result}(h, {function.call('self')});"))

    def thunk(self, function):
        """Nothing but a jump."""
        target = Function(len(self.functions), function.level - 1, function.result,
                          function.parameters, function.convention)
        self.functions.append(target)
        function.counter = target.number
        target.body = self.around(target, "")
        return f"return {target.name}({function.passed_on()});"

    def header(self):
        local = "__thread" if self.features.threads else ""
        return (f'#include "values.h"\n#define LOCAL {local}\n#define COUNT {len(self.functions)}\n'
                + SHARED + "".join(f"{one.head()};\n" for one in self.functions))

    def source(self, levels):
        """The functions of these levels. The lowest has the variables, and the highest `main`."""
        text = '#include "program.h"\n' + (VARIABLES if 0 in levels else "")
        for one in self.functions:
            if one.level in levels:
                attribute = f"__attribute__(({one.attribute})) " if one.attribute else ""
                text += f"CALLED {attribute}{one.head()}\n{{\n    {one.body}\n}}\n"
        if LEVELS - 1 in levels:
            steps = " ".join(f"CATCHING(h, {one.mixed_call()})" for one in self.roots)
            text += f"#define STEPS {steps}\n#define THREADS {int(self.features.threads)}\n{MAIN}"
        return text

    def truth(self, output):
        """Name -> calls, from what the program printed."""
        counters = list(map(int, output.splitlines()[-1].split()))
        return {one.name: counters[one.number if one.counter is None else one.counter]
                for one in self.functions}


SHARED = r"""
extern LOCAL unsigned long calls[COUNT];
extern LOCAL hash thrown;
#ifdef __cplusplus
struct guard { __attribute__((noinline)) ~guard() { thrown++; } };
#define ESCAPE(h) do { guard cleanup; throw h; } while (0)
#define CATCHING(h, ...) try { __VA_ARGS__ } catch (hash caught) { h = caught + thrown; }
#else
extern LOCAL jmp_buf *catcher;
#define ESCAPE(h) (thrown = h, longjmp(*catcher, 1))
#define CATCHING(h, ...) { jmp_buf here, *volatile outer = catcher; catcher = &here; \
    if (setjmp(here)) h = thrown; else { __VA_ARGS__ } catcher = outer; }
#endif
"""
VARIABLES = """
LOCAL unsigned long calls[COUNT];
LOCAL hash thrown;
LOCAL jmp_buf *catcher;
"""
MAIN = r"""
static unsigned long totals[COUNT];
static long rounds;

static void *work(void *result)
{
    hash h = *(hash *)result;
    errno = EDOM;
    fesetround(FE_UPWARD);
    for (volatile long i = 0; i < rounds; i = i + 1) {
        h = stir(h, i);
        STEPS
    }
    *(hash *)result = stir(h, errno + fegetround() + fetestexcept(FE_INVALID | FE_DIVBYZERO));
    for (int i = 0; i < COUNT; i++)
        __atomic_fetch_add(&totals[i], calls[i], __ATOMIC_RELAXED);
    return NULL;
}

int main(int count, char **arguments)
{
    hash results[2] = {1, 2};
    pthread_t thread;
    rounds = atol(arguments[count - 1]);
    if (THREADS)
        pthread_create(&thread, NULL, work, &results[1]);
    work(&results[0]);
    if (THREADS)
        pthread_join(thread, NULL);
    printf("%lx %lx\n", results[0], results[1]);
    for (int i = 0; i < COUNT; i++)
        printf("%lu ", totals[i]);
    return 0;
}
"""
