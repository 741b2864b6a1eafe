"""Random expressions of a, b, v (3,), m (2, 3) and the step."""


def number(rng, depth):
    """A random expression that gives a number: in navsim's words, and in NumPy's for one robot."""
    if depth == 0:
        leaf = rng.choice(
            ["a", "b", "before.a", "v[0]", "v[-1]", "m[1, 2]", "action[1]", "dt", "0.5", "3"]
        )
        return leaf, leaf.replace("before.", "before_")
    forms = [
        *((f"({{}} {op} {{}})", None, "nn") for op in "+-*"),
        ("({} / (2 + abs({})))", None, "nn"),
        ("(-{})", None, "n"),
        ("(tanh({}) ** 2)", "(np.tanh({}) ** 2)", "n"),
        *((f"{f}({{}})", f"np.{f}({{}})", "n") for f in ("sin", "cos", "tanh", "abs")),
        *((f"{f}(1 + abs({{}}))", f"np.{f}(1 + abs({{}}))", "n") for f in ("sqrt", "log")),
        ("exp(-abs({}))", "np.exp(-abs({}))", "n"),
        ("relu({})", "max({}, 0)", "n"),
        ("clip({}, -1, 0.5)", "np.clip({}, -1, 0.5)", "n"),
        ("atan2({}, 1 + abs({}))", "np.arctan2({}, 1 + abs({}))", "nn"),
        ("min({}, {})", None, "nn"),
        ("max({}, {}, {})", None, "nnn"),
        ("({} if {} else {})", None, "nfn"),
        ("({} * {})", None, "fn"),
        *((f"{f}({{}})", f"np.{f}({{}})", "v") for f in ("min", "max", "sum", "mean")),
        ("norm({})", "np.linalg.norm({})", "v"),
        ("dot({}, {})", "np.dot({}, {})", "vv"),
        ("sum({}[1:])", "np.sum({}[1:])", "v"),
    ]
    return filled(rng, depth, forms)


def flag(rng, depth):
    # Of whole quantities alone, since single precision may turn a near tie.
    tests = ["a < b", "-0.5 <= a < 0.7", "v[1] > before.a", "a != a", "not b >= 0"]
    text = f"({rng.choice(tests)} {rng.choice(['and', 'or'])} {rng.choice(tests)})"
    return text, text.replace("before.", "before_")


def vector(rng, depth):
    forms = [("v", None, ""), ("m[0]", None, ""), ("v[::-1]", None, "")]
    if depth:
        forms += [
            ("({} * {})", None, "vn"),
            ("({} - {})", None, "vv"),
            ("max({}, {})", "np.maximum({}, {})", "nv"),
            ("[{}, {}, {}]", "np.array([{}, {}, {}])", "nnn"),
            ("(m * {})[1]", None, "v"),
        ]
    return filled(rng, depth, forms)


def filled(rng, depth, forms):
    ours, theirs, kinds = rng.choice(forms)
    parts = [{"n": number, "f": flag, "v": vector}[kind](rng, depth - 1) for kind in kinds]
    return ours.format(*(p[0] for p in parts)), (theirs or ours).format(*(p[1] for p in parts))
