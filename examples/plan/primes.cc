// The sieve of Eratosthenes, for plan.json. It counts the primes below each
// power of ten, which are well known: 4, 25, 168, 1229 and 9592.

#include "stream_executor/platform/portable_kernel.h"

// Thread i strikes out the multiple prime * (prime + i).
SE_KERNEL(strike_multiples, SE_GLOBAL const int* prime,
          SE_GLOBAL se_u8* is_prime, int limit) {
  int p = *prime;
  SE_THREADS_BETWEEN(0, (limit - 1) / p - p + 1) {
    int multiple = p * (p + SE_INDEX_X);
    is_prime[multiple] = 0;
  }
}

// Moves on to the next prime, or to 0 when none has multiples left to strike.
SE_KERNEL(next_prime, SE_GLOBAL const se_u8* is_prime, SE_GLOBAL int* prime,
          int limit) {
  SE_THREADS {
    int p = *prime + 1;
    while (p * p < limit && !is_prime[p]) ++p;
    *prime = p * p < limit ? p : 0;
  }
}

// counts[k] gets the number of primes below 10^(k + 1).
SE_KERNEL(count_primes, SE_GLOBAL const se_u8* is_prime, SE_GLOBAL int* counts,
          int limit) {
  SE_THREADS_BETWEEN(2, limit) {
    if (!is_prime[SE_INDEX_X]) continue;
    for (int k = 0, power = 10; power <= limit; ++k, power *= 10) {
      if (SE_INDEX_X < power) se_atomic_add(&counts[k], 1);
    }
  }
}
