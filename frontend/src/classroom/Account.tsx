import { Button, Divider, Stack, Text } from "@mantine/core";
import { IconLogout, IconUserCircle } from "@tabler/icons-react";
import { useState } from "react";
import { answer, api } from "../api/client";
import { refetch } from "../api/queries";
import { imagesOf, usePhotoSet } from "../data/own/photoSet";
import { ActionButton } from "../ui/action";
import { Dialog } from "../ui/Dialog";
import { HeaderButton } from "../ui/HeaderButton";
import { refreshMe, signOut, useMe } from "./identity";
import { megabytes, UsageMeters, NewSecret, ActionRow } from "./parts";
import { show } from "./student/assignment";

const newReturnCode = async () =>
  (await answer(api.POST("/api/classroom/me/return-code"))).return_code;
const newToken = async () => (await answer(api.POST("/api/classroom/me/token"))).token;

async function deleteLessonRuns() {
  await answer(api.DELETE("/api/classroom/me/lessons"));
  await refetch();
}

/** Who is signed in, what they may use, and the ways back in and out. */
export function Account() {
  const { classroom, student, usage, limits, lessons_disk, work } = useMe();
  const [opened, setOpened] = useState(false);
  const hasPhotos = usePhotoSet(({ classes }) => imagesOf(classes).length > 0);
  if (!classroom) return null;
  const lost = hasPhotos ? " Photos that you gathered and haven’t used are deleted." : "";
  const name = student?.name ?? "Instructor";
  const wayBack = student
    ? "Your runs are kept, but you need your return code to get back to them."
    : "The class goes on, and the link that nablab printed signs you in again.";
  function open() {
    setOpened(true);
    void refreshMe();
  }
  function listAssignments() {
    setOpened(false);
    show("list");
  }
  return (
    <>
      <HeaderButton
        label={name}
        aria-label={`Signed in as ${name}`}
        icon={<IconUserCircle size={17} />}
        onClick={open}
      />
      {opened && (
        <Dialog title={name} width={480} onClose={() => setOpened(false)}>
          <Stack gap="md">
            {work.length > 0 && (
              <ActionRow text="Your marks and answers, for open and closed assignments.">
                <Button size="xs" variant="default" onClick={listAssignments}>
                  Your assignments
                </Button>
              </ActionRow>
            )}
            {usage && limits && (
              <>
                <UsageMeters usage={usage} limits={limits} />
                <Text size="xs" c="dimmed">
                  Your share of the server. Pause runs to free memory, and delete runs or uploads to
                  free disk.
                </Text>
                {lessons_disk > 0 && (
                  <ActionRow
                    text={`The runs of lessons take ${megabytes(lessons_disk)} MB. A lesson can be run again.`}
                  >
                    <ActionButton
                      size="xs"
                      variant="default"
                      action={deleteLessonRuns}
                      failure="They can’t be deleted"
                    >
                      Delete lesson runs
                    </ActionButton>
                  </ActionRow>
                )}
                <Divider />
                <NewSecret action="New return code" secret="Return code" ask={newReturnCode}>
                  A return code opens your work in another browser. A new one replaces the old.
                </NewSecret>
                <NewSecret action="New token" secret="Token" ask={newToken}>
                  A token lets a script or notebook train as you.
                </NewSecret>
                <Divider />
              </>
            )}
            <ActionRow text={`Sign out on a shared computer. ${wayBack}${lost}`}>
              <Button
                size="xs"
                leftSection={<IconLogout size={15} />}
                onClick={() => void signOut()}
              >
                Sign out
              </Button>
            </ActionRow>
          </Stack>
        </Dialog>
      )}
    </>
  );
}
