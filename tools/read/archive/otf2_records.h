/* The records of OTF2 3.0 as tables, X(name, number of fields, (their types)), from which the
 * callbacks that treat many records alike are made. */
#ifndef TF_ARCHIVE_OTF2_RECORDS_H
#define TF_ARCHIVE_OTF2_RECORDS_H

// clang-format off

/* TF_FIELDS(n, types) declares parameters a, b, c ... after a comma; TF_VALUES(n) passes them. */
#define TF_FIELDS(n, types) TF_FIELDS_##n types
#define TF_VALUES(n) TF_VALUES_##n
#define TF_FIELDS_0()
#define TF_VALUES_0
#define TF_FIELDS_1(A) TF_FIELDS_0(), A a
#define TF_VALUES_1 TF_VALUES_0, a
#define TF_FIELDS_2(A, B) TF_FIELDS_1(A), B b
#define TF_VALUES_2 TF_VALUES_1, b
#define TF_FIELDS_3(A, B, C) TF_FIELDS_2(A, B), C c
#define TF_VALUES_3 TF_VALUES_2, c
#define TF_FIELDS_4(A, B, C, D) TF_FIELDS_3(A, B, C), D d
#define TF_VALUES_4 TF_VALUES_3, d
#define TF_FIELDS_5(A, B, C, D, E) TF_FIELDS_4(A, B, C, D), E e
#define TF_VALUES_5 TF_VALUES_4, e
#define TF_FIELDS_6(A, B, C, D, E, F) TF_FIELDS_5(A, B, C, D, E), F f
#define TF_VALUES_6 TF_VALUES_5, f
#define TF_FIELDS_7(A, B, C, D, E, F, G) TF_FIELDS_6(A, B, C, D, E, F), G g
#define TF_VALUES_7 TF_VALUES_6, g
#define TF_FIELDS_8(A, B, C, D, E, F, G, H) TF_FIELDS_7(A, B, C, D, E, F, G), H h
#define TF_VALUES_8 TF_VALUES_7, h
#define TF_FIELDS_9(A, B, C, D, E, F, G, H, I) TF_FIELDS_8(A, B, C, D, E, F, G, H), I i
#define TF_VALUES_9 TF_VALUES_8, i
#define TF_FIELDS_10(A, B, C, D, E, F, G, H, I, J) TF_FIELDS_9(A, B, C, D, E, F, G, H, I), J j
#define TF_VALUES_10 TF_VALUES_9, j

/* Those that tracefit writes, but Metric: X(name, its type in a file, number of fields, layout). The
 * layout has the width of each field in bytes, after a "!" if the record does not state its length. */
#define TF_DIRECT_EVENTS(X) \
    X(MeasurementOnOff, 11, 1, "1") \
    X(Enter, 12, 1, "!4") \
    X(Leave, 13, 1, "!4") \
    X(MpiSend, 14, 4, "4448") \
    X(MpiIsend, 15, 5, "44488") \
    X(MpiIsendComplete, 16, 1, "!8") \
    X(MpiIrecvRequest, 17, 1, "!8") \
    X(MpiRecv, 18, 4, "4448") \
    X(MpiIrecv, 19, 5, "44488") \
    X(MpiRequestTest, 20, 1, "!8") \
    X(MpiRequestCancelled, 21, 1, "!8") \
    X(MpiCollectiveBegin, 22, 0, "") \
    X(MpiCollectiveEnd, 23, 5, "14488") \
    X(ParameterString, 32, 2, "44") \
    X(ParameterInt, 33, 2, "48") \
    X(ThreadFork, 53, 2, "14") \
    X(ThreadJoin, 54, 1, "1") \
    X(ThreadTeamBegin, 55, 1, "4") \
    X(ThreadTeamEnd, 56, 1, "4") \
    X(ThreadAcquireLock, 57, 3, "144") \
    X(ThreadReleaseLock, 58, 3, "144") \
    X(NonBlockingCollectiveRequest, 85, 1, "8") \
    X(NonBlockingCollectiveComplete, 86, 6, "144888")

/* Events of which the commands know only the time. */
#define TF_OPAQUE_EVENTS(X) \
    X(OmpFork, 1, (uint32_t)) \
    X(OmpJoin, 0, ()) \
    X(OmpAcquireLock, 2, (uint32_t, uint32_t)) \
    X(OmpReleaseLock, 2, (uint32_t, uint32_t)) \
    X(OmpTaskCreate, 1, (uint64_t)) \
    X(OmpTaskSwitch, 1, (uint64_t)) \
    X(OmpTaskComplete, 1, (uint64_t)) \
    X(RmaWinCreate, 1, (OTF2_RmaWinRef)) \
    X(RmaWinDestroy, 1, (OTF2_RmaWinRef)) \
    X(RmaCollectiveBegin, 0, ()) \
    X(RmaCollectiveEnd, 6, (OTF2_CollectiveOp, OTF2_RmaSyncLevel, OTF2_RmaWinRef, uint32_t, \
      uint64_t, uint64_t)) \
    X(RmaGroupSync, 3, (OTF2_RmaSyncLevel, OTF2_RmaWinRef, OTF2_GroupRef)) \
    X(RmaRequestLock, 4, (OTF2_RmaWinRef, uint32_t, uint64_t, OTF2_LockType)) \
    X(RmaAcquireLock, 4, (OTF2_RmaWinRef, uint32_t, uint64_t, OTF2_LockType)) \
    X(RmaTryLock, 4, (OTF2_RmaWinRef, uint32_t, uint64_t, OTF2_LockType)) \
    X(RmaReleaseLock, 3, (OTF2_RmaWinRef, uint32_t, uint64_t)) \
    X(RmaSync, 3, (OTF2_RmaWinRef, uint32_t, OTF2_RmaSyncType)) \
    X(RmaWaitChange, 1, (OTF2_RmaWinRef)) \
    X(RmaPut, 4, (OTF2_RmaWinRef, uint32_t, uint64_t, uint64_t)) \
    X(RmaGet, 4, (OTF2_RmaWinRef, uint32_t, uint64_t, uint64_t)) \
    X(RmaAtomic, 6, (OTF2_RmaWinRef, uint32_t, OTF2_RmaAtomicType, uint64_t, uint64_t, \
      uint64_t)) \
    X(RmaOpCompleteBlocking, 2, (OTF2_RmaWinRef, uint64_t)) \
    X(RmaOpCompleteNonBlocking, 2, (OTF2_RmaWinRef, uint64_t)) \
    X(RmaOpTest, 2, (OTF2_RmaWinRef, uint64_t)) \
    X(RmaOpCompleteRemote, 2, (OTF2_RmaWinRef, uint64_t)) \
    X(IoCreateHandle, 4, (OTF2_IoHandleRef, OTF2_IoAccessMode, OTF2_IoCreationFlag, \
      OTF2_IoStatusFlag)) \
    X(IoDestroyHandle, 1, (OTF2_IoHandleRef)) \
    X(IoDuplicateHandle, 3, (OTF2_IoHandleRef, OTF2_IoHandleRef, OTF2_IoStatusFlag)) \
    X(IoSeek, 4, (OTF2_IoHandleRef, int64_t, OTF2_IoSeekOption, uint64_t)) \
    X(IoChangeStatusFlags, 2, (OTF2_IoHandleRef, OTF2_IoStatusFlag)) \
    X(IoDeleteFile, 2, (OTF2_IoParadigmRef, OTF2_IoFileRef)) \
    X(IoOperationBegin, 5, (OTF2_IoHandleRef, OTF2_IoOperationMode, OTF2_IoOperationFlag, \
      uint64_t, uint64_t)) \
    X(IoOperationTest, 2, (OTF2_IoHandleRef, uint64_t)) \
    X(IoOperationIssued, 2, (OTF2_IoHandleRef, uint64_t)) \
    X(IoOperationComplete, 3, (OTF2_IoHandleRef, uint64_t, uint64_t)) \
    X(IoOperationCancelled, 2, (OTF2_IoHandleRef, uint64_t)) \
    X(IoAcquireLock, 2, (OTF2_IoHandleRef, OTF2_LockType)) \
    X(IoReleaseLock, 2, (OTF2_IoHandleRef, OTF2_LockType)) \
    X(IoTryLock, 2, (OTF2_IoHandleRef, OTF2_LockType))

/* Definitions that hold for any part of a trace: all but the clock and the locations. */
#define TF_TIMELESS_DEFINITIONS(X) \
    X(Paradigm, 3, (OTF2_Paradigm, OTF2_StringRef, OTF2_ParadigmClass)) \
    X(ParadigmProperty, 4, (OTF2_Paradigm, OTF2_ParadigmProperty, OTF2_Type, \
      OTF2_AttributeValue)) \
    X(IoParadigm, 9, (OTF2_IoParadigmRef, OTF2_StringRef, OTF2_StringRef, OTF2_IoParadigmClass, \
      OTF2_IoParadigmFlag, uint8_t, const OTF2_IoParadigmProperty *, const OTF2_Type *, \
      const OTF2_AttributeValue *)) \
    X(String, 2, (OTF2_StringRef, const char *)) \
    X(Attribute, 4, (OTF2_AttributeRef, OTF2_StringRef, OTF2_StringRef, OTF2_Type)) \
    X(SystemTreeNode, 4, (OTF2_SystemTreeNodeRef, OTF2_StringRef, OTF2_StringRef, \
      OTF2_SystemTreeNodeRef)) \
    X(LocationGroup, 5, (OTF2_LocationGroupRef, OTF2_StringRef, OTF2_LocationGroupType, \
      OTF2_SystemTreeNodeRef, OTF2_LocationGroupRef)) \
    X(Region, 10, (OTF2_RegionRef, OTF2_StringRef, OTF2_StringRef, OTF2_StringRef, \
      OTF2_RegionRole, OTF2_Paradigm, OTF2_RegionFlag, OTF2_StringRef, uint32_t, uint32_t)) \
    X(Callpath, 3, (OTF2_CallpathRef, OTF2_CallpathRef, OTF2_RegionRef)) \
    X(Group, 7, (OTF2_GroupRef, OTF2_StringRef, OTF2_GroupType, OTF2_Paradigm, OTF2_GroupFlag, \
      uint32_t, const uint64_t *)) \
    X(MetricMember, 9, (OTF2_MetricMemberRef, OTF2_StringRef, OTF2_StringRef, OTF2_MetricType, \
      OTF2_MetricMode, OTF2_Type, OTF2_Base, int64_t, OTF2_StringRef)) \
    X(MetricClass, 5, (OTF2_MetricRef, uint8_t, const OTF2_MetricMemberRef *, \
      OTF2_MetricOccurrence, OTF2_RecorderKind)) \
    X(MetricInstance, 5, (OTF2_MetricRef, OTF2_MetricRef, OTF2_LocationRef, OTF2_MetricScope, \
      uint64_t)) \
    X(Comm, 5, (OTF2_CommRef, OTF2_StringRef, OTF2_GroupRef, OTF2_CommRef, OTF2_CommFlag)) \
    X(Parameter, 3, (OTF2_ParameterRef, OTF2_StringRef, OTF2_ParameterType)) \
    X(RmaWin, 4, (OTF2_RmaWinRef, OTF2_StringRef, OTF2_CommRef, OTF2_RmaWinFlag)) \
    X(MetricClassRecorder, 2, (OTF2_MetricRef, OTF2_LocationRef)) \
    X(SystemTreeNodeProperty, 4, (OTF2_SystemTreeNodeRef, OTF2_StringRef, OTF2_Type, \
      OTF2_AttributeValue)) \
    X(SystemTreeNodeDomain, 2, (OTF2_SystemTreeNodeRef, OTF2_SystemTreeDomain)) \
    X(LocationGroupProperty, 4, (OTF2_LocationGroupRef, OTF2_StringRef, OTF2_Type, \
      OTF2_AttributeValue)) \
    X(LocationProperty, 4, (OTF2_LocationRef, OTF2_StringRef, OTF2_Type, OTF2_AttributeValue)) \
    X(CartDimension, 4, (OTF2_CartDimensionRef, OTF2_StringRef, uint32_t, OTF2_CartPeriodicity)) \
    X(CartTopology, 5, (OTF2_CartTopologyRef, OTF2_StringRef, OTF2_CommRef, uint8_t, \
      const OTF2_CartDimensionRef *)) \
    X(CartCoordinate, 4, (OTF2_CartTopologyRef, uint32_t, uint8_t, const uint32_t *)) \
    X(SourceCodeLocation, 3, (OTF2_SourceCodeLocationRef, OTF2_StringRef, uint32_t)) \
    X(CallingContext, 4, (OTF2_CallingContextRef, OTF2_RegionRef, OTF2_SourceCodeLocationRef, \
      OTF2_CallingContextRef)) \
    X(CallingContextProperty, 4, (OTF2_CallingContextRef, OTF2_StringRef, OTF2_Type, \
      OTF2_AttributeValue)) \
    X(InterruptGenerator, 6, (OTF2_InterruptGeneratorRef, OTF2_StringRef, \
      OTF2_InterruptGeneratorMode, OTF2_Base, int64_t, uint64_t)) \
    X(IoFileProperty, 4, (OTF2_IoFileRef, OTF2_StringRef, OTF2_Type, OTF2_AttributeValue)) \
    X(IoRegularFile, 3, (OTF2_IoFileRef, OTF2_StringRef, OTF2_SystemTreeNodeRef)) \
    X(IoDirectory, 3, (OTF2_IoFileRef, OTF2_StringRef, OTF2_SystemTreeNodeRef)) \
    X(IoHandle, 7, (OTF2_IoHandleRef, OTF2_StringRef, OTF2_IoFileRef, OTF2_IoParadigmRef, \
      OTF2_IoHandleFlag, OTF2_CommRef, OTF2_IoHandleRef)) \
    X(IoPreCreatedHandleState, 3, (OTF2_IoHandleRef, OTF2_IoAccessMode, OTF2_IoStatusFlag)) \
    X(CallpathParameter, 4, (OTF2_CallpathRef, OTF2_ParameterRef, OTF2_Type, \
      OTF2_AttributeValue)) \
    X(InterComm, 6, (OTF2_CommRef, OTF2_StringRef, OTF2_GroupRef, OTF2_GroupRef, OTF2_CommRef, \
      OTF2_CommFlag))

// clang-format on

#endif
