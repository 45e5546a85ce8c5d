package export

import (
	"github.com/pgincfuzz/pgincfuzz/internal/plan"
)

// printAction prints one primitive. A new one needs a case here, which gives
// w.print its shell form and its Perl form.
func (w *writer) printAction(action plan.Action) {
	switch a := action.(type) {
	case plan.CreateCluster:
		w.createCluster()
	case plan.NeedBackup:
		w.needBackup(a.Backup)
	case plan.CreateServer:
		w.createServer(a.Server)
	case plan.Configure:
		w.configure(serverName(a.Server), a.Settings)
	case plan.Start:
		w.start(serverName(a.Server))
	case plan.StartStandby:
		w.startStandby(a)
	case plan.Recover:
		w.aimAt(serverName(a.Server), a.Target, "promote")
		w.recover(serverName(a.Server))
	case plan.Stop:
		w.stage("Shut %s down cleanly.", serverName(a.Server))
		w.closeSessionsOf(a.Server)
		w.stop(serverName(a.Server), "fast")
	case plan.Kill:
		if a.Tear.Sectors != "" {
			w.losePower(a)
			return
		}
		w.stage("Stop %s as if it had crashed.", serverName(a.Server))
		w.kill(a.Server)
	case plan.UseBuild:
		w.useBuild(a.Build)
	case plan.Promote:
		w.promote(a)

	case plan.Statement:
		w.addStatement(a)
	case plan.StartStatement:
		w.startStatement(a)
	case plan.AwaitParked:
		w.awaitParked(a)
	case plan.AwaitStatement:
		w.awaitStatement(a.Session)
	case plan.TerminateSession:
		w.terminateSession(a.Session)
	case plan.ReadStandby:
		w.readStandby(a)
	case plan.Checkpoint:
		w.stage("Make a checkpoint on %s.", serverName(a.Server))
		w.sql(serverName(a.Server), "CHECKPOINT")
	case plan.MarkTarget:
		w.markTarget(a)
	case plan.FlushWAL:
		w.stage("Flush WAL, with a last record that changes nothing.")
		w.sql(serverName(a.Primary), flushRecord)
	case plan.CatchUp:
		w.catchUp(a)
	case plan.AwaitTarget:
		w.waitFor(serverName(a.Standby), isPaused)
	case plan.PauseReplay:
		w.stage("Pause replay.")
		w.sql(serverName(a.Standby), "SELECT pg_wal_replay_pause()")
		w.waitFor(serverName(a.Standby), isPaused)
	case plan.ResumeReplay:
		w.stage("Resume replay.")
		w.sql(serverName(a.Standby), "SELECT pg_wal_replay_resume()")
	case plan.AwaitSummaries:
		w.awaitSummaries(a.Standby, a.Primary)
	case plan.AgeSummaries:
		w.ageSummaries(a.Primary)
	case plan.OrderSummaries:
		w.orderSummaries(a)

	case plan.TakeBackup:
		w.takeBackup(a.Backup)
	case plan.StartBackup:
		w.startBackup(a.Backup)
	case plan.FinishBackup:
		if a.Torn != "" {
			w.finishOnTornPages(a)
			return
		}
		w.finishBackup(a.Backup)
	case plan.KillBackup:
		w.killBackup(a.Backup)
	case plan.Combine:
		w.combineStep(a.Backup)

	case plan.CheckBackup:
		w.checkBackup(a.Backup)
	case plan.TryDamaged:
		w.tryDamaged(a)
	case plan.CompareStandby:
		w.compareStandby(a)
	case plan.CompareRecovered:
		w.compareRecovered(a)
	case plan.NoteTarget:
		w.noteTarget(a)
	case plan.ReadTruth:
		w.readTruth(a)
	case plan.CheckServer:
		w.checkServer(a)
	case plan.CheckRestore:
		w.checkRestore(a)
	}
}
