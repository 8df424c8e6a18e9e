import classes from "./classroom.module.css";

export function Refused({ reason }: { reason?: string }) {
  return (
    reason && (
      <p role="alert" className={classes.refused}>
        {reason}
      </p>
    )
  );
}
