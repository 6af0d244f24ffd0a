//! Paths into the user's checkout lead to the slot.
