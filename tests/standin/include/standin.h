// What the stand-in's runtime offers to its operators and to kernel libraries.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#pragma GCC visibility push(default)
namespace standin {

// Sets this thread's last error, and returns the code.
int Fail(int code, const std::string& message);

// Queues an operator. What `work` throws shows at the stream's next synchronisation.
int SubmitOperator(void* stream, const std::string& name, std::function<void()> work);

struct Tensor {
    uint8_t* address;
    bool isInput;

    operator uint8_t*() const { return address; }
};

struct Kernel {
    std::vector<Tensor> tensors;
    std::function<void(void*)> run;  // gets a simulator session that holds the tensors
    bool inBatchMode = false;
};

int SubmitKernel(void* stream, uint32_t blocks, Kernel kernel);

}  // namespace standin
#pragma GCC visibility pop
