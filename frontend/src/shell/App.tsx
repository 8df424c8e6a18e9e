import { useHash } from "@mantine/hooks";
import { useEffect, useState } from "react";
import { useConnection } from "../api/client";
import { isInstructor, useMe } from "../classroom/identity";
import { PauseNotice } from "../classroom/Pause";
import { AssignmentDialogs } from "../classroom/student/AssignmentDialogs";
import { Join } from "../classroom/student/Join";
import { OwnData } from "../data/own/OwnData";
import { NoToken, Waiting } from "./Placeholders";
import { Header } from "./Header";
import { route } from "./routes";
import classes from "./shell.module.css";

/** `started` settles once there is a draft to show, or it is clear that there is no token. */
export function App({ started }: { started: Promise<void> }) {
  const [ready, setReady] = useState(false);
  const [hash] = useHash({ getInitialValueInEffect: false });
  const connection = useConnection();
  useEffect(() => void started.then(() => setReady(true)), [started]);
  const visitor = useMe(({ role }) => role === "visitor");
  const teaching = useMe(isInstructor);
  const outside = !ready || visitor || connection === "no token";
  const [tab, page] = outside ? [] : route(hash, teaching);
  return (
    <div className={classes.app}>
      <Header page={tab} />
      <main id="main" tabIndex={-1}>
        <PauseNotice />
        {page ?? <Outside />}
      </main>
      {page && <OwnData />}
      {page && <AssignmentDialogs />}
    </div>
  );
}

function Outside() {
  const { classroom, role } = useMe();
  const connection = useConnection();
  if (role === "visitor") return <Join />;
  if (connection === "no token" && !classroom) return <NoToken />;
  return <Waiting offline={connection === "offline"} />;
}
