"""A strict local stand-in for Microsoft Teams, shared by the demo and the tests."""

from bot.demo.channel.channel import DeliveryError, LocalChannel
from bot.demo.channel.directory import APP_ID, BOT_ID, CHANNEL_ID, TEAM_ID, TENANT_ID, USERS, Tenant, User
from bot.demo.channel.page import Scenario

__all__ = [
    "APP_ID",
    "BOT_ID",
    "CHANNEL_ID",
    "TEAM_ID",
    "TENANT_ID",
    "USERS",
    "DeliveryError",
    "LocalChannel",
    "Scenario",
    "Tenant",
    "User",
]
