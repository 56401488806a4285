/* One module, which builds with pybind11 or, given -DWITH_NANOBIND, with nanobind. */
#ifdef WITH_NANOBIND
#include <nanobind/nanobind.h>
namespace binding = nanobind;
#define MODULE NB_MODULE
#else
#include <pybind11/pybind11.h>
namespace binding = pybind11;
#define MODULE PYBIND11_MODULE
#endif

#include <stdexcept>

struct Counter {
	int count = 0;
};

MODULE(bound, module)
{
	module.def("add", [](int a, int b) { return a + b; });
	module.def("fail", [] { throw std::runtime_error("as planned"); });
	module.def("call_back", [](binding::object function) { return function(); });
	binding::class_<Counter>(module, "Counter")
		.def(binding::init<>())
		.def("bump", [](Counter &self) { return ++self.count; })
		.def("__truediv__", [](Counter &self, int by) { return self.count / by; });
}
