"""Episode seeds. The three splits own ranges that never meet, so no test episode is trained on."""

from navsim.env.types import Split

# 32 bits in all, which every random generator takes whole.
SEEDS: dict[Split, range] = {
    "test": range(2**24),
    "validation": range(2**24, 2**25),
    "train": range(2**25, 2**32),
}
