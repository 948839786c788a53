//! Development tasks for the clforge workspace.
