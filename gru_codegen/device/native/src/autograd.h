// The node of a call that autograd records. Its backward pass is one more call, with records of its own, whose fields
// are those of the forward call, then each saved result, then the gradient of each differentiable one.
#pragma once

#include <torch/csrc/autograd/custom_function.h>
#include <torch/csrc/utils/pybind.h>

#include "launch.h"

namespace gru_codegen {

using torch::autograd::AutogradContext;
using torch::autograd::variable_list;

struct Gru : torch::autograd::Function<Gru> {
    // `tensors` are the operands once more, in the form in which autograd finds them.
    static variable_list forward(AutogradContext* context, at::TensorList tensors, const Match& match,
                                 const Target& target, const Operands& operands) {
        const Record& record = *match.record;
        variable_list results = Launch(match, target, operands), saved = tensors.vec();
        saved.insert(saved.end(), results.begin() + record.firstSaved, results.end());
        results.resize(record.firstSaved);
        context->save_for_backward(std::move(saved));
        context->mark_non_differentiable({results.begin() + record.differentiableCount, results.end()});
        context->set_materialize_grads(false);
        context->saved_data["record"] = reinterpret_cast<int64_t>(&record);
        context->saved_data["dropout"] = match.dropout;
        return results;
    }

    static variable_list backward(AutogradContext* context, const variable_list& gradients) {
        const Record& record = *reinterpret_cast<const Record*>(context->saved_data["record"].toInt());
        const double dropout = context->saved_data["dropout"].toDouble();
        variable_list tensors = context->get_saved_variables();
        tensors.insert(tensors.end(), gradients.begin(), gradients.begin() + record.differentiableCount);
        Places wanted;
        for (size_t operand = 0; operand < record.slots.size(); ++operand) {
            if (record.gradientPlaces[operand] >= 0 && context->needs_input_grad(operand)) {
                wanted.push_back(record.gradientPlaces[operand]);
            }
        }
        const variable_list computed = Gradients(record, tensors, wanted, dropout);
        variable_list results(record.slots.size() + 3);  // none for the last three arguments of forward
        for (size_t operand = 0; operand < record.slots.size(); ++operand) {
            if (record.gradientPlaces[operand] >= 0) {
                results[operand] = computed.at(record.gradientPlaces[operand]);
            }
        }
        return results;
    }

private:
    static variable_list Gradients(const Record& record, const variable_list& tensors, const Places& wanted,
                                   double dropout) {
        Operands operands;
        for (size_t index = 0; index < tensors.size(); ++index) {
            if (index < record.slots.size()) {
                operands.push_back({tensors[index], record.slots[index].field, record.slots[index].isListed});
            } else if (tensors[index].defined()) {
                const auto field = static_cast<uint32_t>(record.fieldCount + index - record.slots.size());
                operands.push_back({tensors[index], field, false});
            }
        }
        // With gradients on, the results must refuse to be differentiated, which the operator sees to.
        const bool needsOperator = at::GradMode::is_enabled() || IsWatched(operands);
        if (std::optional<Target> target; !needsOperator) {
            if (const auto match = Find(record.backwardKey.ptr(), operands, false, dropout, target)) {
                return Launch(*match, *target, operands, wanted);
            }
        }
        const std::vector<int64_t> places(wanted.begin(), wanted.end());
        pybind11::gil_scoped_acquire gil;
        variable_list results;
        for (const pybind11::handle result : record.backwardInPython(tensors, places, dropout, needsOperator)) {
            results.push_back(result.is_none() ? at::Tensor() : result.cast<at::Tensor>());
        }
        return results;
    }
};

}  // namespace gru_codegen
