import { Button, Switch, Text } from "@mantine/core";
import { useState } from "react";
import { useCatalogue } from "../../api/catalogue";
import { api, ofRun } from "../../api/client";
import { show } from "../../data/own/store";
import { Panel } from "../../ui/Panel";
import { report } from "../../ui/report";
import { isInstructor, useMe } from "../identity";
import classes from "./instructor.module.css";
import { changeClassroom, useClassroom } from "./classroom";

export function SharingPanel() {
  const uploads = useCatalogue(({ datasets }) => datasets).filter((one) => one.origin === "upload");
  const add = (
    <Button variant="light" size="compact-sm" onClick={() => show("add")}>
      Add data
    </Button>
  );
  return (
    <Panel title="Shared data" help="classroom" actions={add}>
      <div className={`${classes.body} ${classes.uploads}`}>
        {uploads.map(({ id, title }) => (
          <ShareSwitch key={id} id={id} label={title} />
        ))}
        <Text size="sm" c="dimmed">
          {uploads.length
            ? "Those switched on are in every student’s Data panel."
            : "Students have all the built-in data sets. Add one of your own to share it with them."}
        </Text>
      </div>
    </Panel>
  );
}

interface Props {
  id: string;
  label: string;
}

/** For the instructor alone. */
export const ShareSwitch = (props: Props) => useMe(isInstructor) && <SharedSwitch {...props} />;

function SharedSwitch({ id, label }: Props) {
  const { data: classroom } = useClassroom();
  const [wanted, setWanted] = useState<boolean>();
  const shared = wanted ?? !!classroom?.shared.includes(id);
  function toggle() {
    setWanted(!shared);
    const route = "/api/classroom/shared/{id}";
    void changeClassroom(shared ? api.DELETE(route, ofRun(id)) : api.PUT(route, ofRun(id)))
      .catch((error: unknown) => report("Sharing is as it was", error))
      .finally(() => setWanted(undefined));
  }
  return <Switch label={label} checked={shared} onChange={toggle} />;
}
