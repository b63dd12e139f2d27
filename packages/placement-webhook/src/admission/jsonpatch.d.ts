// The package has no types. This is the part that is used.
declare module "jsonpatch" {
  interface JSONPatch {
    /** Throws if an operation does not fit the document. */
    apply<T>(document: T): T;
  }

  const jsonpatch: {
    /** With `mutate`, the document is changed in place. Without it, each operation copies every object on its path. */
    JSONPatch: new (patch: readonly object[], mutate?: boolean) => JSONPatch;
  };
  export default jsonpatch;
}
