import asyncio

from asgiref.sync import async_to_sync

from bayplan.layers import ThreadSafeChannelLayer


def test_messages_from_another_thread_all_arrive_in_order():
    layer = ThreadSafeChannelLayer(capacity=500)

    async def send_all():
        for number in range(500):
            await layer.group_send("browsers", {"number": number})

    async def listen():
        channel = await layer.new_channel()
        await layer.group_add("browsers", channel)
        sender = asyncio.create_task(asyncio.to_thread(asyncio.run, send_all()))
        async with asyncio.timeout(30):
            numbers = [(await layer.receive(channel))["number"] for _ in range(500)]
        await sender
        return numbers

    assert async_to_sync(listen)() == list(range(500))
