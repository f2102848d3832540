//! Entry points that are not written yet. The JDK's libraries bind every import when they load.

use vm::error;

use crate::export::enter_without_env;

macro_rules! unwritten {
    ($($name:ident)*) => {
        $(#[unsafe(no_mangle)]
        extern "C" fn $name() -> usize {
            refuse(stringify!($name))
        })*
    };
}

fn refuse(name: &str) -> usize {
    enter_without_env(0, |cx| Err(cx.throw(error::UNSATISFIED_LINK, format!("Scorch does not implement {name}"))))
}

unwritten! {
    JVM_AddModuleExports JVM_AddModuleExportsToAll JVM_AddModuleExportsToAllUnnamed JVM_AddReadsModule
    JVM_AreNestMates JVM_CallStackWalk JVM_ConstantPoolGetClassAt JVM_ConstantPoolGetClassAtIfLoaded
    JVM_ConstantPoolGetClassRefIndexAt JVM_ConstantPoolGetDoubleAt JVM_ConstantPoolGetFieldAt
    JVM_ConstantPoolGetFieldAtIfLoaded JVM_ConstantPoolGetFloatAt JVM_ConstantPoolGetIntAt
    JVM_ConstantPoolGetLongAt JVM_ConstantPoolGetMemberRefInfoAt JVM_ConstantPoolGetMethodAt
    JVM_ConstantPoolGetMethodAtIfLoaded JVM_ConstantPoolGetNameAndTypeRefIndexAt
    JVM_ConstantPoolGetNameAndTypeRefInfoAt JVM_ConstantPoolGetSize JVM_ConstantPoolGetStringAt
    JVM_ConstantPoolGetTagAt JVM_ConstantPoolGetUTF8At JVM_DefineClassWithSource
    JVM_DefineModule JVM_DumpThreads JVM_FillInStackTrace JVM_FindClassFromBootLoader
    JVM_FindClassFromCaller JVM_FindLoadedClass JVM_FindPrimitiveClass
    JVM_GetAndClearReferencePendingList JVM_GetArrayElement JVM_GetArrayLength JVM_GetCallerClass
    JVM_GetClassAccessFlags JVM_GetClassAnnotations JVM_GetClassConstantPool JVM_GetClassContext
    JVM_GetClassDeclaredConstructors JVM_GetClassDeclaredFields JVM_GetClassDeclaredMethods
    JVM_GetClassInterfaces JVM_GetClassModifiers JVM_GetClassSignature JVM_GetClassSigners
    JVM_GetClassTypeAnnotations JVM_GetDeclaredClasses JVM_GetDeclaringClass JVM_GetEnclosingMethodInfo
    JVM_GetExtendedNPEMessage JVM_GetFieldTypeAnnotations JVM_GetInheritedAccessControlContext
    JVM_GetManagement JVM_GetMethodParameters JVM_GetMethodTypeAnnotations JVM_GetNestHost
    JVM_GetNestMembers JVM_GetPermittedSubclasses JVM_GetPrimitiveArrayElement JVM_GetProtectionDomain
    JVM_GetRecordComponents JVM_GetSimpleBinaryName JVM_GetStackAccessControlContext JVM_GetSystemPackage
    JVM_GetSystemPackages JVM_HasReferencePendingList JVM_InitClassName
    JVM_InitStackTraceElement JVM_InitStackTraceElementArray JVM_InvokeMethod
    JVM_IsArrayClass JVM_IsHiddenClass JVM_IsInterface JVM_IsPrimitiveClass JVM_IsRecord
    JVM_LatestUserDefinedLoader JVM_LookupDefineClass JVM_MaxObjectInspectionAge JVM_MoreStackWalk
    JVM_NewArray JVM_NewInstanceFromConstructor JVM_NewMultiArray JVM_PhantomReferenceRefersTo
    JVM_ReferenceClear JVM_ReferenceRefersTo JVM_SetArrayElement
    JVM_SetBootLoaderUnnamedModule JVM_SetClassSigners JVM_SetPrimitiveArrayElement
   
    JVM_WaitForReferencePendingList
}
