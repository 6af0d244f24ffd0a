//! Steps cannot change the user's checkout, hooks or configuration unnoticed.
