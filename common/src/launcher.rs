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
const LAUNCHERS: [(&str, &[&str]); 6] = [
    ("OMPI_COMM_WORLD_RANK", &["OMPI_COMM_WORLD_SIZE"]),
    ("PMI_RANK", &["PMI_SIZE"]),
    ("PMIX_RANK", &["PMIX_SIZE", "PMI_SIZE", "FLUX_JOB_SIZE", "SLURM_STEP_NUM_TASKS"]),
    ("PALS_RANKID", &["PALS_WORLD_SIZE", "PMI_SIZE"]),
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
        let (rank, sizes) = LAUNCHERS.iter().find_map(|&(name, sizes)| {
            let rank = number(name)?;
            (name != "SLURM_PROCID" || rank > 0 || !is_batch_script).then_some((rank, sizes))
        })?;
        // Open MPI starts ranks on other nodes through a Slurm step, and those on its own without.
        let is_shared = |name: &&str| *name != "SLURM_STEP_ID" || variable("OMPI_COMM_WORLD_RANK").is_none();
        let job: Vec<String> = JOB_NAMES.into_iter().filter(is_shared).filter_map(&variable).collect();
        Some(Self {
            rank,
            size: sizes.iter().find_map(|name| number(name)).filter(|&size| size > rank),
            job: (!job.is_empty()).then(|| job.join(".")),
        })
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
    fn mpirun_inside_a_slurm_job_wins_and_a_batch_script_is_no_launch() {
        let job = "SLURM_JOB_ID=1 SLURM_PROCID=0 SLURM_NTASKS=64";
        for step in ["", "SLURM_STEP_ID=-5", "SLURM_STEP_ID=4294967290"] {
            assert_eq!(rank_and_size(&format!("{job} {step}")), None);
        }
        assert_eq!(rank_and_size(&format!("{job} SLURM_STEP_ID=0")), Some((0, Some(64))));
        assert_eq!(rank_and_size(&format!("{job} PMI_RANK=3 PMI_SIZE=4")), Some((3, Some(4))));
    }
}
