"""Never rests, and makes and frees frames and code all the time. Each call has one caller."""
def leaf(n):
    return n + 1
def numbers():
    for n in range(9):
        yield leaf(n)
def guarded():
    try:
        raise KeyError(sum(numbers()))
    except KeyError:
        pass
def compiled(n):
    exec(compile("\n" * n + "sum(range(200))", "made%d" % n, "exec"))
while True:
    guarded()
    compiled(1)
    compiled(2)
