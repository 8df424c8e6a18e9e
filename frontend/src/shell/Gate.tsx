import { Button, Code, EmptyState, Group, Loader, TextInput } from "@mantine/core";
import { IconKey } from "@tabler/icons-react";

/** Submitting it does what the printed link does. The fragment, a shared spec, survives that. */
export function NoToken() {
  return (
    <EmptyState
      m="auto"
      p="md"
      maw={440}
      icon={<IconKey />}
      variant="light"
      title="This nablab needs its token"
      description={
        <>
          Open the link that <Code>nablab</Code> printed when it started, or paste what{" "}
          <Code>nablab token</Code> prints.
        </>
      }
    >
      <form action={`./${location.hash}`}>
        <Group gap="xs" mt="sm" wrap="nowrap">
          <TextInput
            name="token"
            type="password"
            aria-label="Token"
            placeholder="Token"
            required
            w={220}
          />
          <Button type="submit">Open</Button>
        </Group>
      </form>
    </EmptyState>
  );
}

export function Waiting({ offline }: { offline: boolean }) {
  return (
    <EmptyState
      m="auto"
      role="status"
      icon={<Loader size="sm" />}
      description={offline ? "The server doesn’t answer. Trying again…" : "Opening…"}
    />
  );
}
