// The other functions that torch_npu names: those with nothing to do here, and those that the stand-in lacks.
#include "standin.h"

constexpr int kNotSupported = 207000;

// clang-format off
#define IDLE(name) extern "C" long name() { return 0; }
#define ABSENT(name) extern "C" int name() { return standin::Fail(kNotSupported, "the stand-in has no " #name); }

IDLE(HcclSetConfig) IDLE(MsprofGetHashId) IDLE(MsprofRegisterCallback) IDLE(MsprofReportAdditionalInfo)
IDLE(MsprofReportApi) IDLE(MsprofReportCompactInfo) IDLE(MsprofSysCycleTime) IDLE(aclAppLog) IDLE(aclFinalize)
IDLE(aclGetTensorDescDimV2) IDLE(aclGetTensorDescFormat) IDLE(aclGetTensorDescNumDims) IDLE(aclGetTensorDescType)
IDLE(aclInit) IDLE(aclSetCompileopt) IDLE(aclSetTensorDescName) IDLE(aclSetTensorPlaceMent)
IDLE(aclmdlRICaptureThreadExchangeMode) IDLE(aclmdlRIDestroy) IDLE(aclopCreateAttr) IDLE(aclopDestroyAttr)
IDLE(aclopSetAttrBool) IDLE(aclopSetAttrDataType) IDLE(aclopSetAttrFloat) IDLE(aclopSetAttrInt)
IDLE(aclopSetAttrListBool) IDLE(aclopSetAttrListFloat) IDLE(aclopSetAttrListInt) IDLE(aclopSetAttrListListInt)
IDLE(aclopSetAttrString) IDLE(aclrtCtxSetSysParamOpt) IDLE(aclrtDestroyStream) IDLE(aclrtDestroyStreamForce)
IDLE(aclrtDeviceEnablePeerAccess) IDLE(aclrtDeviceGetUuid) IDLE(aclrtResetDevice) IDLE(aclrtResetEvent)
IDLE(aclrtSetDeviceSatMode) IDLE(aclrtSetOpExecuteTimeOut) IDLE(aclrtSetOpWaitTimeout) IDLE(aclrtSetStreamAttribute)
IDLE(aclrtSetStreamFailureMode) IDLE(aclrtSetStreamOverflowSwitch) IDLE(aclrtSetSysParamOpt)

ABSENT(aclmdlFinalizeDump) ABSENT(aclmdlInitDump) ABSENT(aclmdlSetDump) ABSENT(aclrtBinaryGetFunction)
ABSENT(aclrtBinaryLoadFromData) ABSENT(aclrtDeviceGetBareTgid) ABSENT(aclrtFreePhysical) ABSENT(aclrtGetFunctionAddr)
ABSENT(aclrtMallocPhysical) ABSENT(aclrtMapMem) ABSENT(aclrtMemExportToShareableHandle)
ABSENT(aclrtMemImportFromShareableHandle) ABSENT(aclrtMemSetPidToShareableHandle) ABSENT(aclrtProcessReport)
ABSENT(aclrtReleaseMemAddress) ABSENT(aclrtReserveMemAddress) ABSENT(aclrtUnmapMem) ABSENT(rtDevBinaryRegister)
ABSENT(rtFunctionRegister) ABSENT(rtGetC2cCtrlAddr) ABSENT(rtKernelLaunch)
    // clang-format on
