import { Text } from "@mantine/core";
import { IconLock } from "@tabler/icons-react";
import { Help } from "../settings/Help";
import type { Path } from "../settings/paths";
import { useLockAt } from "./locks";

/** A padlock that says why, for a whole part of the draft. Nothing while that part is free. */
export function LockMark({ path, topic }: { path: Path; topic: string }) {
  const reason = useLockAt(path);
  return (
    reason && (
      <Help topic={`${topic}, locked`} icon={IconLock}>
        <Text size="xs">{reason}</Text>
      </Help>
    )
  );
}
