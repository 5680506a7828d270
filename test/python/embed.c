/* An application with Python inside: C calls Python, which calls C, which calls Python. */
#include <Python.h>

static PyObject *
native_step(PyObject *module, PyObject *callback)
{
	(void)module;
	return PyObject_CallNoArgs(callback);
}

int
main(void)
{
	static PyMethodDef functions[] = {{"step", native_step, METH_O, NULL}, {0}};

	Py_Initialize();
	PyModule_AddFunctions(PyImport_AddModule("__main__"), functions);
	return PyRun_SimpleString("import time\n"
	                          "def inner(): time.sleep(600)\n"
	                          "def outer(): step(inner)\n"
	                          "outer()\n");
}
