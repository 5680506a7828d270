/* Finds this host's name and id. */
#include <pthread.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/host.h"

static pthread_once_t once = PTHREAD_ONCE_INIT;
static struct utsname names;
static uint32_t id;

static void
identify(void)
{
	uname(&names);
	id = (uint32_t)gethostid();
}

uint32_t
rp_host_id(void)
{
	pthread_once(&once, identify);
	return id;
}

const char *
rp_host_name(void)
{
	pthread_once(&once, identify);
	return names.nodename;
}
