"""The lock of lock.dot, speaking the line protocol on standard input and output."""

import sys

is_open, wrong_codes = False, 0
for line in sys.stdin:
    match line.split():
        case ["reset"]:
            is_open, wrong_codes = False, 0
            print("ready", flush=True)
        case ["input", "close"] if is_open:
            is_open = False
            print("output locked", flush=True)
        case ["input", "right_code"] if not is_open:
            is_open, wrong_codes = True, 0
            print("output opened", flush=True)
        case ["input", "wrong_code"] if not is_open:
            wrong_codes = (wrong_codes + 1) % 3
            print("output", "refused" if wrong_codes else "alarm", flush=True)
