/* Programs test weak symbols to learn whether they have MPI, or a call of a newer MPI. */
#ifndef WRAPPERS_WEAK_SYMBOLS_H
#define WRAPPERS_WEAK_SYMBOLS_H

/* Sets to NULL each weak reference that leads to a wrapper of a function that no library has. */
void rp_unbind_weak_symbols(void);

#endif
