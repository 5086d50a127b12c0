// The functions that CANN generates from the operator's definition, and those that make their arguments.
#pragma once

#include "acl/acl.h"

using aclnnStatus = int32_t;
struct aclTensor;
struct aclTensorList;
struct aclOpExecutor;

extern "C" {
aclTensor* aclCreateTensor(const int64_t* dims, uint64_t rank, aclDataType dtype, const int64_t* strides,
                           int64_t offset, aclFormat format, const int64_t* storageDims, uint64_t storageRank,
                           void* address);
aclTensorList* aclCreateTensorList(const aclTensor* const* tensors, uint64_t size);
aclnnStatus aclDestroyTensor(const aclTensor* tensor);
aclnnStatus aclDestroyTensorList(const aclTensorList* list);

aclnnStatus aclnnFusedGruGetWorkspaceSize(const aclTensor* x, const aclTensorList* weightIh,
                                          const aclTensorList* weightHh, const aclTensorList* biasIh,
                                          const aclTensorList* biasHh, const aclTensor* h0Optional,
                                          const aclTensor* lengthsOptional, char* directionOptional, bool batchFirst,
                                          bool fp32State, const aclTensor* yOut, const aclTensor* hnOut,
                                          uint64_t* workspaceSize, aclOpExecutor** executor);
aclnnStatus aclnnFusedGru(void* workspace, uint64_t workspaceSize, aclOpExecutor* executor, aclrtStream stream);
}
