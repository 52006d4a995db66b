//! Reads tensors from a safetensors file by name, as `f32` whichever floating-point type they are stored in.

use half::{bf16, f16};
use safetensors::{Dtype, SafeTensors};

use super::{BertResult, Matrix, Vector};

/// The tensors whose names start with a prefix, such as `encoder.layer.0.`.
pub struct Weights<'a> {
    tensors: &'a SafeTensors<'a>,
    prefix: String,
}

impl<'a> Weights<'a> {
    pub fn new(tensors: &'a SafeTensors<'a>) -> Self {
        Self {
            tensors,
            prefix: String::new(),
        }
    }

    pub fn under(&self, name: &str) -> Self {
        Self {
            tensors: self.tensors,
            prefix: self.full_name(name) + ".",
        }
    }

    pub fn has(&self, name: &str) -> bool {
        self.tensors.tensor(&self.full_name(name)).is_ok()
    }

    pub fn vector(&self, name: &str, len: usize) -> BertResult<Vector> {
        Ok(Vector::from(self.read(name, &[len])?))
    }

    pub fn matrix(&self, name: &str, height: usize, width: usize) -> BertResult<Matrix> {
        let values = self.read(name, &[height, width])?;
        Ok(Matrix::from_shape_vec((height, width), values)?)
    }

    fn full_name(&self, name: &str) -> String {
        format!("{}{name}", self.prefix)
    }

    fn read(&self, name: &str, shape: &[usize]) -> BertResult<Vec<f32>> {
        let name = self.full_name(name);
        let Ok(tensor) = self.tensors.tensor(&name) else {
            return Err(format!("cannot find tensor {name}").into());
        };
        if tensor.shape() != shape {
            let found = tensor.shape();
            return Err(format!("{name} has the shape {found:?}, not {shape:?}").into());
        }
        let dtype = tensor.dtype();
        to_f32(dtype, tensor.data())
            .ok_or_else(|| format!("{name} has the unsupported type {dtype:?}").into())
    }
}

fn to_f32(dtype: Dtype, bytes: &[u8]) -> Option<Vec<f32>> {
    let values = match dtype {
        Dtype::F64 => convert(bytes, |number| f64::from_le_bytes(number) as f32),
        Dtype::F32 => convert(bytes, f32::from_le_bytes),
        Dtype::F16 => convert(bytes, |number| f16::from_le_bytes(number).to_f32()),
        Dtype::BF16 => convert(bytes, |number| bf16::from_le_bytes(number).to_f32()),
        _ => return None,
    };
    Some(values)
}

fn convert<const N: usize>(bytes: &[u8], read: impl Fn([u8; N]) -> f32) -> Vec<f32> {
    let (numbers, _) = bytes.as_chunks();
    numbers.iter().map(|number| read(*number)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_floating_point_type_is_read() {
        let cases: [(Dtype, &[u8], f32); 4] = [
            (Dtype::F64, &(-1.5_f64).to_le_bytes(), -1.5),
            (Dtype::F32, &(-1.5_f32).to_le_bytes(), -1.5),
            (Dtype::BF16, &[0xc0, 0xbf], -1.5),
            (Dtype::F16, &[0x00, 0xbe], -1.5),
        ];
        for (dtype, bytes, expected) in cases {
            assert_eq!(to_f32(dtype, bytes), Some(vec![expected]), "{dtype:?}");
        }
        assert_eq!(to_f32(Dtype::BOOL, &[1]), None);
    }
}
