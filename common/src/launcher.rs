//! This process's place in a parallel job, read from the launcher's variables. No MPI is called.

/// A process that `mpirun`, `srun` or the like has started.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Launcher {
    /// The rank, from 0.
    pub rank: u32,
    /// The number of ranks, if the launcher tells.
    pub size: Option<u32>,
    /// A name that all ranks of this launch share, if the launcher gives one.
    pub job: Option<String>,
}

/// Rank and size variables. MPI launchers come first, since they run inside a scheduler's job.
const LAUNCHERS: [(&str, &[&str]); 8] = [
    ("OMPI_COMM_WORLD_RANK", &["OMPI_COMM_WORLD_SIZE"]),
    ("MV2_COMM_WORLD_RANK", &["MV2_COMM_WORLD_SIZE"]),
    ("PMI_RANK", &["PMI_SIZE"]),
    // Hydra sets this variable in place of the one above when it serves PMI on a port.
    ("PMI_ID", &[]),
    ("PMIX_RANK", &["PMIX_SIZE"]),
    ("PALS_RANKID", &["PALS_WORLD_SIZE"]),
    ("FLUX_TASK_RANK", &["FLUX_JOB_SIZE"]),
    ("SLURM_PROCID", &["SLURM_STEP_NUM_TASKS", "SLURM_NTASKS"]),
];

const JOB_NAMES: [&str; 6] =
    ["PMIX_NAMESPACE", "PALS_APID", "FLUX_JOB_ID", "PMI_JOBID", "SLURM_JOB_ID", "SLURM_STEP_ID"];

impl Launcher {
    /// The launcher of this process, if it has one.
    pub fn detect() -> Option<Self> {
        Self::from_variables(|name| std::env::var(name).ok())
    }

    fn from_variables(variable: impl Fn(&str) -> Option<String>) -> Option<Self> {
        let number = |name: &str| variable(name)?.trim().parse::<u32>().ok();
        // A batch script has a rank and a task count too, but is no launch. Its step, if any, is a
        // negative number, which some versions print as unsigned.
        let is_step = number("SLURM_STEP_ID").is_some_and(|step| i32::try_from(step).is_ok());
        let is_batch_script = variable("SLURM_JOB_ID").is_some() && !is_step;
        let is_launch = |name: &str| name != "SLURM_PROCID" || !is_batch_script || number(name) > Some(0);
        let launchers = || LAUNCHERS.iter().filter(|(name, _)| is_launch(name));
        let (own, rank) = launchers().find_map(|&(name, _)| Some((name, number(name)?)))?;
        // One launcher often sets the variables of several. Hydra is the exception: what is beside
        // its own comes from the scheduler that started its proxies.
        let agrees = |name: &str| own != "PMI_ID" && number(name).is_none_or(|other| other == rank);
        let sizes = launchers().filter(|(name, _)| agrees(name)).flat_map(|(_, sizes)| *sizes);
        let size = sizes.filter_map(|name| number(name)).find(|&size| size > rank);
        // Open MPI starts ranks on other nodes through a Slurm step, and those on its own without.
        let is_shared = |name: &&str| *name != "SLURM_STEP_ID" || variable("OMPI_COMM_WORLD_RANK").is_none();
        let job: Vec<String> = JOB_NAMES.into_iter().filter(is_shared).filter_map(&variable).collect();
        Some(Self { rank, size, job: (!job.is_empty()).then(|| job.join(".")) })
    }

    /// Whether other ranks may be running beside this one.
    pub fn has_peers(&self) -> bool {
        self.size != Some(1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn launcher(variables: &str) -> Option<Launcher> {
        let find = |name: &str| {
            variables.split(' ').find_map(|pair| Some(pair.strip_prefix(name)?.strip_prefix('=')?.to_owned()))
        };
        Launcher::from_variables(find)
    }

    fn rank_and_size(variables: &str) -> Option<(u32, Option<u32>)> {
        launcher(variables).map(|launcher| (launcher.rank, launcher.size))
    }

    #[test]
    fn ranks_of_open_mpi_share_a_job_name_inside_and_outside_a_slurm_step() {
        let job = |rest: &str| launcher(&format!("SLURM_JOB_ID=7 PMIX_NAMESPACE=a {rest}")).unwrap().job;
        assert_eq!(job("OMPI_COMM_WORLD_RANK=0").as_deref(), Some("a.7"));
        assert_eq!(job("OMPI_COMM_WORLD_RANK=1 SLURM_STEP_ID=0").as_deref(), Some("a.7"));
        assert_eq!(job("SLURM_PROCID=1 SLURM_STEP_ID=0").as_deref(), Some("a.7.0"));
    }

    #[test]
    fn every_launcher_gives_its_rank() {
        assert_eq!(rank_and_size("OMPI_COMM_WORLD_RANK=3 OMPI_COMM_WORLD_SIZE=4"), Some((3, Some(4))));
        assert_eq!(rank_and_size("PMI_RANK=1 PMI_SIZE=2"), Some((1, Some(2))));
        assert_eq!(rank_and_size("PMIX_RANK=7"), Some((7, None)));
        assert_eq!(rank_and_size("PALS_RANKID=5"), Some((5, None)));
        assert_eq!(rank_and_size("FLUX_TASK_RANK=2 FLUX_JOB_SIZE=8"), Some((2, Some(8))));
        assert_eq!(rank_and_size("SLURM_PROCID=6 SLURM_NTASKS=9"), Some((6, Some(9))));
        assert_eq!(rank_and_size("PMI_RANK=none"), None);
    }

    #[test]
    fn the_size_comes_from_any_launcher_that_agrees_on_the_rank() {
        assert_eq!(rank_and_size("PMIX_RANK=3 PALS_RANKID=3 PALS_WORLD_SIZE=8"), Some((3, Some(8))));
        assert_eq!(rank_and_size("PALS_RANKID=3 FLUX_TASK_RANK=3 FLUX_JOB_SIZE=8"), Some((3, Some(8))));
        assert_eq!(rank_and_size("PALS_RANKID=3 PMI_SIZE=8"), Some((3, Some(8))));
        assert_eq!(rank_and_size("PALS_RANKID=3 FLUX_TASK_RANK=1 FLUX_JOB_SIZE=8"), Some((3, None)));
        assert_eq!(
            rank_and_size("PMIX_RANK=0 SLURM_JOB_ID=1 SLURM_PROCID=0 SLURM_NTASKS=9"),
            Some((0, None))
        );
        assert_eq!(rank_and_size("PMI_ID=0 SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=2"), Some((0, None)));
    }

    #[test]
    fn mpirun_inside_a_slurm_job_wins_and_a_batch_script_is_no_launch() {
        let job = "SLURM_JOB_ID=1 SLURM_PROCID=0 SLURM_NTASKS=64";
        for step in ["", "SLURM_STEP_ID=-5", "SLURM_STEP_ID=4294967290"] {
            assert_eq!(rank_and_size(&format!("{job} {step}")), None);
        }
        assert_eq!(rank_and_size(&format!("{job} SLURM_STEP_ID=0")), Some((0, Some(64))));
        assert_eq!(rank_and_size(&format!("{job} PMI_RANK=3 PMI_SIZE=4")), Some((3, Some(4))));
    }
}
