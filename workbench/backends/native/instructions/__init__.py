"""What each instruction means as LLVM IR, in files that match the interpreter's."""
