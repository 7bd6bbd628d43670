"""Keeps the directory of channels in step with where the bot is added and removed."""

from handlers.services import Services
from handlers.teams.activity import Activity


async def follow_membership(pawl: Services, activity: Activity) -> None:
    """Takes every activity that is neither a message nor an invoke."""
    if activity.type == "installationUpdate" and activity.channel:
        if (activity.action or "").startswith("remove"):
            await pawl.channels.removed_from(activity.channel)
        else:
            await pawl.channels.heard_from(activity.channel, activity.service_url, installed=True)
