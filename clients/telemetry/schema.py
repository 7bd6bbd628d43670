"""The workspace tables and columns that queries may use, with their KQL types."""

ENVIRONMENTS = "/environments/"
"""OTLP has no Azure resource, so its `_ResourceId` is this and the name of its environment."""

_COMMON = {
    "TimeGenerated": "datetime",
    "AppRoleName": "string",
    "AppRoleInstance": "string",
    "AppVersion": "string",
    "Properties": "dynamic",
    "_ResourceId": "string",
}
_EVENT = _COMMON | {
    "OperationId": "string",
    "OperationName": "string",
    "ParentId": "string",
    "ItemCount": "int",
}
_SPAN = _EVENT | {
    "Id": "string",
    "Name": "string",
    "DurationMs": "real",
    "Success": "bool",
    "ResultCode": "string",
}

TABLES: dict[str, dict[str, str]] = {
    "AppRequests": _SPAN | {"Url": "string"},
    "AppDependencies": _SPAN | {"Target": "string", "DependencyType": "string", "Data": "string"},
    "AppExceptions": _EVENT
    | {
        "ExceptionType": "string",
        "ProblemId": "string",
        "Message": "string",
        "Method": "string",
        "OuterType": "string",
        "OuterMessage": "string",
        "OuterMethod": "string",
        "InnermostMessage": "string",
        "SeverityLevel": "int",
        "Details": "dynamic",
    },
    "AppTraces": _EVENT | {"Message": "string", "SeverityLevel": "int"},
    "AppPerformanceCounters": _COMMON
    | {"Category": "string", "Name": "string", "Counter": "string", "Instance": "string", "Value": "real"},
}
