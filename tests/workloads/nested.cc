/* Spends 0.3 s of CPU in an inlined function, whose caller is described inside two namespaces. */
#include <time.h>

namespace shop
{
inline __attribute__((always_inline)) void count()
{
	for (unsigned rounds = 1000000; rounds; rounds--)
		__asm__ volatile("");
}

namespace till
{
__attribute__((noinline)) void total()
{
	count();
}
} // namespace till
} // namespace shop

int main()
{
	while (clock() < CLOCKS_PER_SEC * 3 / 10)
		shop::till::total();
	return 0;
}
