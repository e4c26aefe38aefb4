GRADES = {
    "junior": {"rate": 20, "overtime_rate": 30, "weekly_hours": 40},
    "senior": {"rate": 32, "overtime_rate": 40, "weekly_hours": 36},
}


def contract_for(employee):
    return {**GRADES[employee["grade"]], **employee.get("agreed", {})}
