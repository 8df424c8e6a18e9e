"""What the command prints when a classroom starts."""

from nablab.classroom.service import Classroom


def welcome(classroom: Classroom) -> str:
    door, links = classroom.roster.door, classroom.links
    lines = ["That link is the instructor's: keep it off the projector.", ""]
    if links:
        lines += ["Students join at", "", *(f"  {link}" for link in links), ""]
    else:
        lines += [
            "Students can't reach this server: it has no address on a network. Connect to one and",
            "use --host 0.0.0.0, or put it behind a proxy and give that address as --public-url.",
            "",
        ]
    lines.append(f"Join code: {door.code}{'' if door.open else ' (joining is closed)'}")
    if links and links[0].startswith("http:"):
        lines += [
            "If the link doesn't open on another computer, let its port through the firewall.",
            "It isn't encrypted. Beyond a network that you trust, use HTTPS: see docs/install.md.",
        ]
    return "\n".join(lines) + "\n"
