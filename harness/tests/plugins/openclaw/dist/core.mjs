export function delegateCompactionToRuntime() {}
