/* loader [LIBRARY FUNCTION]...: loads each library, calls the function, and unloads it. */
#include <dlfcn.h>
#include <err.h>

int
main(int argc, char **argv)
{
	for (int i = 1; i + 1 < argc; i += 2) {
		void *library = dlopen(argv[i], RTLD_NOW);
		void (*function)(void);

		if (!library || !(*(void **)&function = dlsym(library, argv[i + 1])))
			errx(1, "%s", dlerror());
		function();
		dlclose(library);
	}
	return 0;
}
