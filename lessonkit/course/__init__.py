"""Teaching: the lab, the doctor, exercises and notebook views."""
