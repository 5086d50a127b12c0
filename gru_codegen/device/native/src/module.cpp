// The native operator, as a Python module: it looks up a call's launch record, allocates and enqueues.
// Of a kernel it knows only the C entry points, and what a record says of their arguments.
#include <torch/csrc/autograd/python_variable.h>

#include <memory>

#include "autograd.h"

namespace gru_codegen {
namespace {

// False if something else stands where a tensor belongs. With `isExact`, a subclass of Tensor is something else.
bool Append(PyObject* object, size_t field, bool isListed, bool isExact, Operands& operands) {
    if (!(isExact ? THPVariable_CheckExact(object) : THPVariable_Check(object))) {
        return false;
    }
    operands.push_back({THPVariable_Unpack(object), static_cast<uint32_t>(field), isListed});
    return true;
}

bool Gather(PyObject* fields, bool isExact, Operands& operands) {
    TORCH_CHECK_TYPE(PyTuple_Check(fields), "a call's fields must be a tuple");
    for (Py_ssize_t field = 0; field < PyTuple_GET_SIZE(fields); ++field) {
        PyObject* value = PyTuple_GET_ITEM(fields, field);
        if (PyList_Check(value)) {
            for (Py_ssize_t index = 0; index < PyList_GET_SIZE(value); ++index) {
                if (!Append(PyList_GET_ITEM(value, index), field, true, isExact, operands)) {
                    return false;
                }
            }
        } else if (value != Py_None && !Append(value, field, false, isExact, operands)) {
            return false;
        }
    }
    return !operands.empty();
}

// The list of results, or None on a miss.
PyObject* Serve(PyObject* key, const Operands& operands, bool isRecorded, double dropout, const Places& wanted) {
    std::optional<variable_list> results;
    {
        const py::gil_scoped_release released;
        std::optional<Target> target;
        const std::optional<Match> match = Find(key, operands, isRecorded, dropout, target);
        if (match && isRecorded) {
            Tensors tensors;
            for (const Operand& operand : operands) {
                tensors.push_back(operand.tensor);
            }
            results = Gru::apply(at::TensorList(tensors), *match, *target, operands);
        } else if (match) {
            results = Launch(*match, *target, operands, wanted);
        }
    }
    return results ? py::cast(*results).release().ptr() : py::none().release().ptr();
}

PyObject* ServeDirectly(PyObject* key, const Operands& operands, double dropout) {
    const auto requiresGradient = [](const Operand& operand) { return operand.tensor.requires_grad(); };
    const bool isRecorded =
        at::GradMode::is_enabled() && std::any_of(operands.begin(), operands.end(), requiresGradient);
    return Serve(key, operands, isRecorded, dropout, {});
}

// call(key, fields, dropout): in place of the operator, autograd included. False if the dispatcher must have the call.
PyObject* Call(PyObject*, PyObject* const* arguments, Py_ssize_t count) {
    HANDLE_TH_ERRORS
    TORCH_CHECK_TYPE(count == 3, "call() takes a key, the fields and the dropout");
    Operands operands;
    if (!Gather(arguments[1], /*isExact=*/true, operands) || IsWatched(operands)) {
        Py_RETURN_FALSE;
    }
    return ServeDirectly(arguments[0], operands, py::handle(arguments[2]).cast<double>());
    END_HANDLE_TH_ERRORS
}

// shortcut(key, fields): the same for a user's arguments as they come, which autocast has yet to see.
PyObject* Shortcut(PyObject*, PyObject* const* arguments, Py_ssize_t count) {
    HANDLE_TH_ERRORS
    TORCH_CHECK_TYPE(count == 2, "shortcut() takes a key and the fields");
    Operands operands;
    if (!Gather(arguments[1], /*isExact=*/true, operands) || IsWatched(operands) || IsAutocast(operands.front())) {
        Py_RETURN_NONE;
    }
    return ServeDirectly(arguments[0], operands, 0);
    END_HANDLE_TH_ERRORS
}

// run(key, fields, dropout, *wanted): below the dispatcher and below autograd.
PyObject* Run(PyObject*, PyObject* const* arguments, Py_ssize_t count) {
    HANDLE_TH_ERRORS
    TORCH_CHECK_TYPE(count >= 3, "run() takes a key, the fields and the dropout");
    Operands operands;
    if (!Gather(arguments[1], /*isExact=*/false, operands)) {
        Py_RETURN_NONE;
    }
    Places wanted;
    for (Py_ssize_t index = 3; index < count; ++index) {
        wanted.push_back(py::handle(arguments[index]).cast<int64_t>());
    }
    return Serve(arguments[0], operands, false, py::handle(arguments[2]).cast<double>(), wanted);
    END_HANDLE_TH_ERRORS
}

template <typename Value>
Value Get(py::handle owner, const char* name) {
    return owner.attr(name).cast<Value>();
}

template <typename Function>
void GetFunction(py::handle owner, const char* name, Function& function) {
    function = reinterpret_cast<Function>(Get<uintptr_t>(owner, name));
}

void ReadKernel(py::handle kernel, Record& record) {
    record.name = Get<std::string>(kernel, "name");
    GetFunction(kernel, "get_workspace_size", record.getWorkspaceSize);
    GetFunction(kernel, "launch", record.launch);
    GetFunction(kernel, "last_error", record.lastError);
    record.cores = Get<int32_t>(kernel, "cores");
    record.leastBatch = Get<int64_t>(kernel, "least_batch");
    record.mostBatch = Get<int64_t>(kernel, "most_batch");
    record.simulate = kernel.attr("simulate");
}

void ReadBackward(py::handle backward, Record& record) {
    record.isRecorded = true;
    record.differentiableCount = Get<size_t>(backward, "differentiable");
    record.firstSaved = Get<size_t>(backward, "first_saved");
    record.gradientPlaces = Get<std::vector<int64_t>>(backward, "gradient_places");
    record.backwardKey = backward.attr("records");
    record.backwardInPython = backward.attr("in_python");
}

// add(key, fields, record, error_type): the record serves calls with the dtypes and devices of these fields.
PyObject* Add(PyObject*, PyObject* const* arguments, Py_ssize_t count) {
    HANDLE_TH_ERRORS
    Operands operands;
    TORCH_CHECK_TYPE(count == 4 && Gather(arguments[1], false, operands), "add() takes a call and its record");
    const py::handle given = arguments[2];
    auto record = std::make_unique<Record>();
    record->key = py::reinterpret_borrow<py::object>(arguments[0]);
    record->errorType = py::reinterpret_borrow<py::object>(arguments[3]);
    record->fieldCount = PyTuple_GET_SIZE(arguments[1]);
    record->known = Get<Sizes>(given, "known");
    record->resultCount = Get<size_t>(given, "results");
    for (const py::handle slot : given.attr("slots")) {
        TORCH_CHECK_VALUE(record->slots.size() < operands.size(), "a record needs one slot for each operand");
        const auto& [tensor, field, isListed] = operands[record->slots.size()];
        record->slots.push_back({field, isListed, tensor.scalar_type(), tensor.device(), Get<Shape>(slot, "shape"),
                                 static_cast<Counts>(Get<int>(slot, "counts"))});
    }
    for (const py::handle pointer : given.attr("pointers")) {
        record->arguments.push_back({static_cast<Source>(Get<int>(pointer, "source")), Get<int64_t>(pointer, "place"),
                                     Get<Shape>(pointer, "shape"), Get<at::ScalarType>(pointer, "dtype")});
    }
    if (const py::object kernel = given.attr("kernel"); !kernel.is_none()) {
        ReadKernel(kernel, *record);
    }
    if (const py::object backward = given.attr("backward"); !backward.is_none()) {
        ReadBackward(backward, *record);
    }
    record->freeCores = Target(operands.front().tensor.device()).FreeCores();
    record->signature = SignatureOf(arguments[0], operands, record->isRecorded);
    Publish(record.release());
    Py_RETURN_NONE;
    END_HANDLE_TH_ERRORS
}

PyMethodDef Method(const char* name, PyObject* (*function)(PyObject*, PyObject* const*, Py_ssize_t)) {
    return {name, reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(function)), METH_FASTCALL, nullptr};
}

}  // namespace
}  // namespace gru_codegen

extern "C" __attribute__((visibility("default"))) PyObject* gru_codegen_module() {
    using namespace gru_codegen;
    static PyMethodDef methods[] = {
        Method("call", Call), Method("shortcut", Shortcut), Method("run", Run), Method("add", Add), {}};
    PyObject* module = PyModule_New("gru_codegen_operator");
    if (module != nullptr && PyModule_AddFunctions(module, methods) != 0) {
        Py_CLEAR(module);
    }
    return module;
}
