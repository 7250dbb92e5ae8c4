//! Sending, receiving and broadcasting.

use zfarray::{Array1, Array2, Mode, Result};
use zfarray_mpi::Comm;
use zfarray_mpi::mpi::topology::{Color, SimpleCommunicator};
use zfarray_mpi::mpi::traits::Communicator;

use crate::{MODES, assert_fails, assert_same, awkward, noise, on_ranks, varied};

/// An array with exceptions and tuned blocks, different on each rank.
fn sample(rank: usize, mode: Mode) -> Array2<f64> {
    let values: Vec<_> = (0..70 * 131)
        .map(|at| awkward([at / 131, at % 131 + rank]))
        .collect();
    let mut array = Array2::from_slice_with_missing([70, 131], &values, mode, -9999.0).unwrap();
    let choose = |origin: [usize; 2], values: &[f64]| match origin[0] {
        ..40 => mode,
        _ => varied(origin, values),
    };
    array.retune(choose).unwrap();
    array
}

/// About six frames, which no transport takes before there is a receiver.
fn long(rank: usize) -> Array2<f64> {
    Array2::from_elem([640, 640], rank as f64 + 0.5, Mode::Rate(128.0)).unwrap()
}

fn neighbours(comm: &Comm) -> (usize, usize) {
    let (rank, size) = (comm.rank(), comm.size());
    ((rank + size - 1) % size, (rank + 1) % size)
}

#[test]
fn arrays_and_regions_arrive_with_every_bit() {
    on_ranks(&[1, 2, 4], |comm| {
        let (before, after) = neighbours(comm);
        for mode in MODES {
            let (mut own, theirs) = (sample(comm.rank(), mode), sample(before, mode));
            let whole = comm.start_receive(before, 1)?;
            comm.send(after, 1, &own)?;
            let received = whole.wait()?;
            assert_same(&received, &theirs);
            assert_eq!(received.missing(), Some(-9999.0));

            let sending = comm.start_send(after, 2, (&own, (4..68, 120..)))?;
            let mut expected = own.clone();
            expected.paste_blocks([0, 120], &theirs.copy_blocks((4..68, 120..))?)?;
            comm.receive_into(before, 2, (&mut own, (..64, 120..)))?;
            sending.wait();
            assert_same(&own, &expected);
        }
        Ok(())
    });
}

#[test]
fn long_messages_keep_their_order_and_need_no_order_of_waiting() {
    on_ranks(&[1, 2, 4], |comm| {
        let (before, after) = neighbours(comm);
        let [first, dropped, third] = [0; 3].map(|_| comm.start_receive(before, 7).unwrap());
        drop(dropped);
        for number in 0..3 {
            comm.send(after, 7, &long(10 * comm.rank() + number))?;
        }
        while !third.test() {
            std::thread::yield_now();
        }
        assert_same(&third.wait()?, &long(10 * before + 2));
        assert_same(&first.wait()?, &long(10 * before));

        let mut written = Array2::zeros([5, 5], Mode::Lossless)?;
        written[[4, 4]] = 0.1;
        comm.start_send(after, 0, &written)?;
        comm.start_send(after, 0, (&written, [0..0, 0..4]))?;
        assert_same(&comm.receive(before, 0)?, &written);
        assert_eq!(comm.receive::<f64, 2>(before, 0)?.shape(), [0, 4]);
        Ok(())
    });
}

#[test]
fn broadcasts_reach_every_rank() {
    on_ranks(&[1, 2, 4, 5], |comm| {
        let (rank, last, mode) = (comm.rank(), comm.size() - 1, Mode::Accuracy(1e-4));
        let mut array = long(rank);
        comm.broadcast(last, &mut array)?;
        assert_same(&array, &long(last));

        let (mut tuned, mut array, row) = (sample(rank, mode), long(rank), 4 * rank);
        let region = comm.start_broadcast(last, (&mut tuned, (row..row + 40, 8..16)));
        let whole = comm.start_broadcast(0, &mut array);
        comm.barrier()?;
        match rank % 2 {
            0 => region.wait().and(whole.wait())?,
            _ => whole.wait().and(region.wait())?,
        }
        assert_same(&array, &long(0));
        let mut expected = sample(rank, mode);
        let sent = sample(last, mode).copy_blocks((4 * last..4 * last + 40, 8..16))?;
        expected.paste_blocks([row, 8], &sent)?;
        assert_same(&tuned, &expected);
        Ok(())
    });
}

fn point_to_point_mismatches(comm: &Comm) -> Result<()> {
    let (before, after) = neighbours(comm);
    let (sent, mut kept) = (long(0), sample(0, Mode::Lossless));
    for _ in 0..4 {
        comm.start_send(after, 0, &sent)?;
    }
    assert_fails(
        comm.start_send(after, 0, (&sent, [1..5, 0..4])),
        "whole blocks",
    );
    comm.start_send(after, 0, &kept)?;
    assert_fails(comm.receive::<f32, 2>(before, 0), "not 2-D with 1 f32");
    assert_fails(comm.receive::<f64, 1>(before, 0), "not 1-D");
    assert_fails(
        comm.receive_into(before, 0, &mut kept),
        "[640, 640], not [70, 131]",
    );
    assert_fails(
        comm.receive_into(before, 0, (&mut kept, [0..3, 0..4])),
        "whole blocks",
    );
    assert_fails(
        comm.receive_into(before, 0, &mut kept),
        "region [1..5, 0..4]",
    );
    assert_same(&comm.receive(before, 0)?, &kept);
    assert_fails(comm.send(9, 0, &kept), "no rank 9");
    assert_fails(comm.start_receive(0, 40_000), "tag 40000");
    Ok(())
}

#[test]
fn a_mismatch_is_an_error_after_which_all_goes_on() {
    on_ranks(&[2, 4], |comm| {
        point_to_point_mismatches(comm)?;
        let (is_odd_one, mut array) = (comm.rank() == 1, long(comm.rank()));
        let rows = if is_odd_one { 0..8 } else { 0..640 };
        assert_fails(
            comm.broadcast(0, (&mut array, (rows, ..))),
            "shape [8, 640]",
        );
        let rows = if is_odd_one { 1..9 } else { 0..8 };
        assert_fails(
            comm.broadcast(0, (&mut array, (rows, ..))),
            "rank 1: region",
        );
        let root = usize::from(is_odd_one);
        assert_fails(comm.start_broadcast(root, &mut array).wait(), "from rank 1");
        assert_fails(comm.broadcast(9, &mut array), "no rank 9");
        let mut narrow = Array2::<f32>::zeros(array.shape(), Mode::Lossless)?;
        match is_odd_one {
            true => assert_fails(comm.broadcast(0, &mut narrow), "1 f64 per element"),
            false => assert_fails(comm.broadcast(0, &mut array), "1 f32 per element"),
        }
        match is_odd_one {
            true => assert_fails(comm.barrier(), "a broadcast"),
            false => assert_fails(comm.broadcast(0, &mut array), "a barrier"),
        }
        assert_same(&array, &long(comm.rank()));
        comm.broadcast(1, &mut array)?;
        assert_same(&array, &long(1));
        Ok(())
    });
}

#[test]
fn handles_that_are_dropped_leave_nobody_waiting() {
    on_ranks(&[4], |_| {
        let world = SimpleCommunicator::world();
        let rest = world.split_by_color(Color::with_value(world.rank().min(1)));
        let comm = Comm::new(&rest.unwrap());
        assert_eq!(comm.size(), if world.rank() == 0 { 1 } else { 3 });
        let (comm, mut array) = (Comm::new(&world), long(world.rank() as usize));
        let broadcast = comm.start_broadcast(0, &mut array);
        // Ranks 0 and 1 leave at once, though rank 3 gets its frames through them.
        if comm.rank() >= 2 {
            broadcast.wait()?;
            assert_same(&array, &long(0));
        }
        Ok(())
    });
}

fn peak_bytes() -> usize {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let peak = status
        .split_once("VmHWM:")
        .unwrap()
        .1
        .split_whitespace()
        .next();
    peak.unwrap().parse::<usize>().unwrap() << 10
}

#[test]
#[ignore = "needs 7 GiB of memory and --release"]
fn a_message_over_2_gib_arrives() {
    const PIECE: usize = 1 << 20;
    const PIECES: usize = 132;
    on_ranks(&[2], |comm| {
        // Each piece is marked, and they are pasted since encoding them all would take longer.
        let mut piece = Array1::from_fn([PIECE], Mode::Rate(128.0), noise)?;
        let mut marked = |number: usize| {
            piece[PIECE / 2] = number as f64;
            piece.copy_blocks(..).unwrap()
        };
        let mut array = if comm.rank() == 0 {
            let mut array = Array1::zeros([PIECES * PIECE], Mode::Rate(128.0))?;
            for number in 0..PIECES {
                array.paste_blocks([number * PIECE], &marked(number))?;
            }
            comm.send(1, 0, &array)?;
            assert!(comm.bytes_sent() > 1 << 31);
            array
        } else {
            comm.receive(0, 0)?
        };
        // Neither side held a second copy, decoded or not.
        assert!(peak_bytes() < array.memory().total() / 10 * 11);

        if comm.rank() == 0 {
            array = Array1::zeros([PIECES * PIECE], Mode::Lossless)?;
        }
        comm.start_broadcast(1, &mut array).wait()?;
        for number in 0..PIECES {
            let range = number * PIECE..(number + 1) * PIECE;
            let ends = [0, 12_345, PIECE / 2, PIECE - 1];
            let (sent, received) = (marked(number), array.copy_blocks(range)?);
            assert_eq!(ends.map(|at| received.get(at)), ends.map(|at| sent.get(at)));
        }
        Ok(())
    });
}
