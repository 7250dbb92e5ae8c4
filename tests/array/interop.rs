//! The optional `ndarray` and `serde` features.

#[test]
#[cfg_attr(not(feature = "ndarray"), ignore = "needs the ndarray feature")]
fn ndarray_arrays_convert_both_ways_with_any_strides() {
    #[cfg(feature = "ndarray")]
    {
        use zfarray::{Array2, Array3, Mode};

        let a = crate::numbered([5, 6, 7]);
        let plain = a.to_ndarray();
        assert_eq!((plain.dim(), plain[[1, 2, 3]]), ((5, 6, 7), 59.0));
        assert_eq!(Array3::from_ndarray(&plain, Mode::Lossless).unwrap(), a);

        let strided = plain.slice(ndarray::s![..;-2, 3, 1..]).reversed_axes();
        let b = Array2::from_ndarray(&strided.into_dyn(), Mode::Lossless).unwrap();
        assert_eq!(b.to_ndarray(), strided);
        let row = b.index_axis(0, 1).unwrap().to_ndarray();
        let broadcast = row.broadcast((4, 3)).unwrap();
        let c = Array2::from_ndarray(&broadcast, Mode::Lossless).unwrap();
        assert_eq!(c.to_ndarray(), broadcast);

        let wrong_rank = Array2::from_ndarray(&plain, Mode::Lossless).unwrap_err();
        assert!(wrong_rank.to_string().contains("2 axes"));
    }
}

#[test]
#[cfg_attr(not(feature = "serde"), ignore = "needs the serde feature")]
fn serde_carries_the_compressed_form_with_pending_writes() {
    #[cfg(feature = "serde")]
    {
        use zfarray::{Array1, Array2, Mode};

        let mut a = Array1::from_fn([5000], Mode::Rate(8.0), |[i]| (i as f64).sqrt()).unwrap();
        a[17] = f64::INFINITY;
        a.truncate(4990);
        a.push(3.0);
        let mut bytes = Vec::new();
        ciborium::into_writer(&a, &mut bytes).unwrap();
        assert!(bytes.len() < 5500, "{}", bytes.len());

        let b: Array1<f64> = ciborium::from_reader(&bytes[..]).unwrap();
        a.flush();
        assert_eq!((&b, b.mode(), b[17]), (&a, a.mode(), f64::INFINITY));
        assert!(ciborium::from_reader::<Array1<f32>, _>(&bytes[..]).is_err());
        assert!(ciborium::from_reader::<Array2<f64>, _>(&bytes[..]).is_err());
        assert!(ciborium::from_reader::<Array1<f64>, _>(&bytes[..bytes.len() - 1]).is_err());
    }
}
