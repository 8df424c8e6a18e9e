import { Anchor, Button, Group, Popover, Text } from "@mantine/core";
import { IconTarget } from "@tabler/icons-react";
import { leaveChallenge, useChallengeUnderWay } from "./attempt";
import { Judge } from "./Judge";
import { challengeKey, linkTo } from "./progress";

/** The challenge under way, which follows the student into the playground. */
export function ChallengeMenu() {
  const attempt = useChallengeUnderWay();
  if (!attempt) return null;
  return (
    <Popover position="bottom-end" width={340} shadow="md" trapFocus returnFocus>
      <Popover.Target>
        <Button size="compact-sm" flex="none" aria-label="Challenge">
          <IconTarget size={16} />
          <Text span inherit ml={6} visibleFrom="sm">
            Challenge
          </Text>
        </Button>
      </Popover.Target>
      <Popover.Dropdown>
        <Text fw={600} mb={4}>
          {attempt.title}
        </Text>
        <Judge {...attempt} />
        <Group mt="sm" justify="space-between">
          <Anchor size="xs" href={linkTo(challengeKey(attempt.id))}>
            Rules and hints
          </Anchor>
          <Anchor size="xs" component="button" onClick={() => leaveChallenge(attempt.id)}>
            Leave the challenge
          </Anchor>
        </Group>
      </Popover.Dropdown>
    </Popover>
  );
}
