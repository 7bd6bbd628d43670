"""Keeps the directory in step with where the bot is added and removed, and with people's names."""

from handlers.services import Services
from handlers.teams.activity import Activity


async def follow_membership(pawl: Services, activity: Activity) -> None:
    """Takes every activity that is neither a message nor an invoke."""
    if activity.type == "installationUpdate" and activity.channel:
        if (activity.action or "").startswith("remove"):
            await pawl.channels.removed_from(activity.channel)
        else:
            await pawl.channels.heard_from(
                activity.channel, activity.service_url, installed=True, group=activity.group
            )
    elif activity.type == "conversationUpdate" and (channel := activity.event_channel or activity.channel):
        bot_left = any(member.id == activity.recipient.id for member in activity.members_removed or ())
        if activity.event == "channelMemberAdded":  # whoever joined, only a bot in the channel is told
            await pawl.channels.heard_from(channel, activity.service_url, group=activity.group)
        elif activity.event == "channelMemberRemoved" and bot_left:
            await pawl.channels.removed_from(channel)


async def learn_sender(pawl: Services, activity: Activity) -> None:
    if activity.sender.object_id:
        await pawl.channels.learn_teams_id(activity.person, activity.sender.id)
    if activity.sender.object_id and activity.sender.name:
        await pawl.channels.learn_name(activity.person)
