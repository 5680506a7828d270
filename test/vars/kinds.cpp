// Has C++'s own kinds of variables, and waits for ever.
#include <cstdio>
#include <string>
#include <unistd.h>
#include <vector>

namespace app
{
enum class Phase : unsigned char { start, solve = 200 };

volatile int forever = 1;

struct Base {
	int id = 4;
};

struct Grid : Base {
	static int count;
	double spacing = 0.5;

	__attribute__((noinline)) int
	step(const int &rank, const std::string &title, Phase phase)
	{
		std::string brief = "abc";
		std::vector<int> peers{3, 1, 2};
		Grid copy = *this;

		std::puts("ready");
		std::fflush(stdout);
		while (forever)
			pause();
		return rank + int(title.size() + brief.size()) + int(phase) + peers[1] + copy.id;
	}
};
} // namespace app

int
main(int argc, char **)
{
	return app::Grid().step(argc + 6, "a title too long to be kept inline", app::Phase::solve);
}
