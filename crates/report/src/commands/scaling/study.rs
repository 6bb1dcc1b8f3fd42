//! The runs of a study in the order of their sizes, and what perfect scaling would give.

use super::point::Point;
use crate::analysis::Analysis;
use crate::facts::order::sort_key;
use crate::units::ratio;
use crate::{Error, Result};

pub struct Scaling<'a> {
    /// There are at least two points. The first is the smallest, which the others are measured against.
    pub(super) points: Vec<Point<'a>>,
    /// The problem grows with the size.
    pub(super) is_weak: bool,
}

impl<'a> Scaling<'a> {
    /// The repeats of each command come with the name by which the user knows them. Their median counts.
    pub fn new(series: &'a [(String, Vec<Analysis<'a>>)], is_weak: bool) -> Result<Self> {
        let runs = || series.iter().flat_map(|(name, runs)| runs.iter().map(move |run| (name, run)));
        if let Some((name, why)) = runs().find_map(|(name, run)| Some((name, run.why_unreliable()?))) {
            return Err(Error::new(format_args!("{name} cannot show how the program scales. {why}")));
        }
        let all_have_loops = runs().all(|(_, run)| run.steady_loop().is_some());
        let median = |runs: &'a [Analysis<'a>]| {
            let mut points: Vec<_> = runs.iter().map(|run| Point::new(run, all_have_loops)).collect();
            points.sort_by_cached_key(|point| sort_key(point.ns()));
            points.swap_remove((runs.len() - 1) / 2)
        };
        let mut points: Vec<_> = series.iter().map(|(name, runs)| (name, median(runs))).collect();
        points.sort_by_cached_key(|(_, point)| (sort_key(point.workers()), point.ranks));
        let size = |point: &Point<'_>| (point.ranks, point.threads);
        if let Some([(first, point), (second, _)]) =
            points.windows(2).find(|pair| size(&pair[0].1) == size(&pair[1].1))
        {
            return Err(Error::new(format_args!("{first} and {second} both ran on {}", point.size()))
                .line("Give one run of each size, or the folder of a `kokkoscope run --repeat`.")
                .line("Threads count only where Kokkos ran its kernels on OpenMP or Threads."));
        }
        if points.len() < 2 {
            return Err(Error::new("scaling needs runs of at least two sizes, and there is one"));
        }
        Ok(Self { points: points.into_iter().map(|(_, point)| point).collect(), is_weak })
    }

    pub(super) fn smallest(&self) -> &Point<'a> {
        &self.points[0]
    }

    pub(super) fn largest(&self) -> &Point<'a> {
        &self.points[self.points.len() - 1]
    }

    pub(super) fn growth(&self, point: &Point<'_>) -> f64 {
        point.workers() / self.smallest().workers()
    }

    /// Returns what perfect scaling would make of a time of the smallest run.
    pub(super) fn ideal(&self, point: &Point<'a>, time: impl Fn(&Point<'a>) -> f64) -> f64 {
        time(self.smallest()) / if self.is_weak { 1.0 } else { self.growth(point) }
    }

    pub(super) fn lost(&self, point: &Point<'a>, time: impl Fn(&Point<'a>) -> f64) -> f64 {
        time(point) - self.ideal(point, &time)
    }

    pub(super) fn efficiency(&self, point: &Point<'a>, time: impl Fn(&Point<'a>) -> f64) -> f64 {
        ratio(self.ideal(point, &time), time(point))
    }

    /// In weak scaling, the speed-up is that of the work done in a given time.
    pub(super) fn speed_up(&self, point: &Point<'a>, time: impl Fn(&Point<'a>) -> f64) -> f64 {
        self.efficiency(point, time) * self.growth(point)
    }
}
